import { statSync } from "node:fs";
import type { Config } from "../config/load.ts";
import { BUDGET_FILE, PROJECT_FILE, settingsFile } from "../config/project.ts";
import { messageOf } from "../core/errors.ts";
import { configOf } from "../supervisor/config.ts";

/** Jobs and lanes can be watched and steered while the settings are broken. */
export function settingsOf(root: string): { config: Config | null; problem: string | null } {
  try {
    return { config: configOf(root), problem: null };
  } catch (error) {
    return { config: null, problem: messageOf(error) };
  }
}

/** Changes whenever the settings may have, and costs no parsing. A file misnamed `.yml` breaks them too. */
export function settingsMark(root: string): string {
  const files = [PROJECT_FILE, BUDGET_FILE].map((name) => settingsFile(root, name));
  return [...files, ...files.map((file) => file.replace(/yaml$/, "yml"))].map(stampOf).join(" ");
}

function stampOf(file: string): string {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats ? `${stats.size}@${stats.ctimeMs}` : "absent";
  } catch {
    return "unreadable";
  }
}

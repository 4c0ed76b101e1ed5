import { homedir } from "node:os";
import { join } from "node:path";
import type { Env } from "../../core/machine.ts";

export function userFolder(env: Env): string {
  return join(env.GEMINI_CLI_HOME || env.HOME || homedir(), ".gemini");
}

export function settingsFile(where: { root: string } | "user", env: Env): string {
  return join(where === "user" ? userFolder(env) : join(where.root, ".gemini"), "settings.json");
}

export function systemSettingsFile(env: Env): string {
  const folder = process.platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";
  return env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(folder, "settings.json");
}

export function trustFile(env: Env): string {
  return env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(userFolder(env), "trustedFolders.json");
}

/** Extensions bring hooks too, and a folder that loses its trust runs none. */
export function settingsFiles(workspace: string, env: Env): string[] {
  return [
    settingsFile("user", env),
    settingsFile({ root: workspace }, env),
    join(userFolder(env), "extensions"),
    trustFile(env),
  ];
}

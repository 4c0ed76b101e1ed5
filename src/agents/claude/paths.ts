import { homedir } from "node:os";
import { join } from "node:path";
import type { Env } from "../../core/machine.ts";

export function userFolder(env: Env): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), ".claude");
}

/** Weakest first. */
export function settingsFiles(workspace: string, env: Env): string[] {
  return [
    join(userFolder(env), "settings.json"),
    join(workspace, ".claude/settings.json"),
    join(workspace, ".claude/settings.local.json"),
  ];
}

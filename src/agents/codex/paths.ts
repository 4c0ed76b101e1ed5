import { homedir } from "node:os";
import { join } from "node:path";
import type { Env } from "../../core/machine.ts";

export function userFolder(env: Env): string {
  return env.CODEX_HOME || join(env.HOME || homedir(), ".codex");
}

/** Weakest first. */
export function configFolders(workspace: string, env: Env): string[] {
  return [userFolder(env), join(workspace, ".codex")];
}

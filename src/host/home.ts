import { accessSync, constants, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { BelayError, explainSystemError, hasCode } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";

/** Where the database and keys live. */
export function homeOf(env: Env): string {
  return resolve(env.BELAY_HOME || join(env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state"), "belay"));
}

export function prepareHome(home: string): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    accessSync(home, constants.W_OK | constants.X_OK);
  } catch (error) {
    if (hasCode(error, "ENOSPC", "EDQUOT")) throw explainSystemError(error);
    const fix = "Make it a writable folder, or set BELAY_HOME to one.";
    throw new BelayError("not_writable", `Cannot write to Belay's home, ${home}. ${fix}`, { cause: error });
  }
}

export function databaseFile(home: string): string {
  return join(home, "belay.db");
}

import { accessSync, constants } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { BelayError, explainSystemError, hasCode } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { makePrivateFolder, restrictToOwner } from "./files.ts";

/** An earlier release, or a restored backup, may have left these open to others. */
const OWN_ENTRIES = ["belay.db", "belay.db-wal", "belay.db-shm", "belay.log", "keys", "snapshots", "agents"];

/** Where the database and keys live. */
export function homeOf(env: Env): string {
  return resolve(env.BELAY_HOME || join(env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state"), "belay"));
}

export function prepareHome(home: string): void {
  try {
    makePrivateFolder(home);
    accessSync(home, constants.W_OK | constants.X_OK);
    for (const path of [home, ...OWN_ENTRIES.map((name) => join(home, name))]) restrictToOwner(path);
  } catch (error) {
    if (hasCode(error, "ENOSPC", "EDQUOT")) throw explainSystemError(error);
    const fix = "Make it a writable folder, or set BELAY_HOME to one.";
    throw new BelayError("not_writable", `Cannot write to Belay's home, ${home}. ${fix}`, { cause: error });
  }
}

export function databaseFile(home: string): string {
  return join(home, "belay.db");
}

import { setTimeout } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { BelayError, messageOf } from "../../core/errors.ts";
import { ensurePrivateFile } from "../files.ts";

const POLL_MS = 10;
const PATIENCE_MS = 10 * 60_000;

/**
 * Runs `work` while no other caller, in any process, holds the same file. Node has no file locks, so this borrows
 * SQLite's: the kernel releases them when their holder dies, which leaves no stale lock to detect or to steal.
 */
export async function withLock<T>(file: string, work: () => Promise<T>): Promise<T> {
  ensurePrivateFile(file);
  const database = new DatabaseSync(file);
  try {
    const deadlineMs = performance.now() + PATIENCE_MS;
    while (!tryLock(database)) {
      if (performance.now() > deadlineMs) {
        throw new BelayError("snapshot_failed", `Another process has held ${file} for ten minutes; resume or end it.`);
      }
      await setTimeout(POLL_MS);
    }
    return await work();
  } finally {
    database.close();
  }
}

function tryLock(database: InstanceType<typeof DatabaseSync>): boolean {
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
    return true;
  } catch (error) {
    if (messageOf(error).includes("database is locked")) return false;
    throw error;
  }
}

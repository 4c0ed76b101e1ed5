import { DatabaseSync } from "@photostructure/sqlite";
import { messageOf } from "../core/errors.ts";
import { ensurePrivateFile } from "./files.ts";

export interface Lock {
  release(): void;
}

/** A file has either `single` locks, held by one caller at a time, or `shared` ones that an `exclusive` one keeps out. */
export type LockMode = keyof typeof BEGIN;

const BEGIN = {
  // Of two callers that try `exclusive` at the same moment, both may fail. Of two that try this, one succeeds.
  single: "BEGIN IMMEDIATE",
  shared: "BEGIN; SELECT 1 FROM sqlite_master",
  exclusive: "BEGIN EXCLUSIVE",
};

/**
 * Null while another caller, in any process, holds the same file. Node has no file locks, so this borrows SQLite's:
 * the kernel releases them when their holder dies, which leaves no stale lock to detect or to steal.
 */
export function tryLock(file: string, mode: LockMode = "single"): Lock | null {
  ensurePrivateFile(file);
  const database = new DatabaseSync(file);
  try {
    database.exec(`PRAGMA journal_mode = MEMORY; ${BEGIN[mode]}`);
    return { release: () => database.close() };
  } catch (error) {
    database.close();
    if (messageOf(error).includes("database is locked")) return null;
    throw error;
  }
}

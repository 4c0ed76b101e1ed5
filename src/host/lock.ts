import { DatabaseSync } from "@photostructure/sqlite";
import { messageOf } from "../core/errors.ts";
import { ensurePrivateFile } from "./files.ts";

export interface Lock {
  release(): void;
}

/**
 * Null while another caller, in any process, holds the same file. Node has no file locks, so this borrows SQLite's:
 * the kernel releases them when their holder dies, which leaves no stale lock to detect or to steal.
 */
export function tryLock(file: string): Lock | null {
  ensurePrivateFile(file);
  const database = new DatabaseSync(file);
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
    return { release: () => database.close() };
  } catch (error) {
    database.close();
    if (messageOf(error).includes("database is locked")) return null;
    throw error;
  }
}

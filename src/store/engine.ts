import type { Kysely } from "kysely";
import type { BelayError } from "../core/errors.ts";
import type { Tables, WakeUp } from "./tables.ts";

/** The features of a store that several hosts share. */
export interface Fleet {
  /** How far the database's clock is ahead of this process's. */
  skewMs(): number;
  /**
   * Listens for wake-ups on these lanes until the signal aborts, even through outages. Each wake-up goes to one
   * listener.
   */
  listen(project: string, lanes: readonly string[], onWake: () => void, signal: AbortSignal): Promise<void>;
}

/** All that differs between SQLite and PostgreSQL. */
export interface Engine {
  /** A read sees one consistent state. A write commits all of the work or none. */
  transact<T>(mode: "read" | "write", work: (db: Kysely<Tables>) => Promise<T>): Promise<T>;
  close(): Promise<void>;
  /** Names the database in messages, without credentials. */
  label: string;
  /** A commit that seems to have failed may have succeeded. */
  losesAnswers: boolean;
  hasTable(db: Kysely<Tables>, name: string): Promise<boolean>;
  /** Takes the lock before the next statement. */
  lock(db: Kysely<Tables>, name: string): Promise<void>;
  /** Like `lock`, and makes the transaction reach the disk. Call the returned function after the commit. */
  lockDurably(db: Kysely<Tables>, name: string): Promise<() => void>;
  /** Sets up a database that is about to be migrated. It runs outside any transaction. */
  prepare(): Promise<void>;
  wake(db: Kysely<Tables>, wakeUp: WakeUp): Promise<void>;
  fleet: Fleet | null;
  /** Null for an error that is not the database's. */
  explain(error: unknown): BelayError | null;
}

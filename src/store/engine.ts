import type { Kysely, Transaction } from "kysely";
import type { BelayError } from "../core/errors.ts";
import type { Tables } from "./tables.ts";

/** All that differs between SQLite and PostgreSQL. */
export interface Engine {
  db: Kysely<Tables>;
  /** Names the database in messages, without credentials. */
  label: string;
  /** A commit that seems to have failed may have succeeded. */
  losesAnswers: boolean;
  hasTable(db: Transaction<Tables>, name: string): Promise<boolean>;
  lock(db: Transaction<Tables>, name: string): Promise<void>;
  /**
   * Takes the lock before the next statement, and sees to it that the transaction reaches the disk. The result is called
   * once it has committed.
   */
  lockDurably(db: Transaction<Tables>, name: string): Promise<() => void>;
  /** Sets up a database that is about to be migrated. It runs outside any transaction. */
  prepare(): void;
  tidy(): void;
  /** Null for an error that is not the database's. */
  explain(error: unknown): BelayError | null;
}

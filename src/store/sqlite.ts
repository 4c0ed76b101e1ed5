import { closeSync, fsyncSync, openSync } from "node:fs";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import {
  type CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
  type TransactionSettings,
} from "kysely";
import { BelayError, messageOf } from "../core/errors.ts";
import { SerialQueue } from "../core/serial-queue.ts";
import type { Engine } from "./engine.ts";
import type { Tables } from "./tables.ts";

const MAX_STATEMENTS = 200;

export function sqliteEngine(file: string): Engine {
  const driver = new SqliteDriver(file);
  const db = new Kysely<Tables>({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
    },
  });
  // There is one connection, so transactions take turns.
  const transactions = new SerialQueue();
  return {
    transact(mode, work) {
      const transaction = db.transaction().setAccessMode(mode === "read" ? "read only" : "read write");
      return transactions.run(() => transaction.execute(work));
    },
    close: () => db.destroy(),
    label: file,
    losesAnswers: false,
    hasTable: async (tx, name) =>
      (await sql`select 1 from sqlite_master where name = ${name}`.execute(tx)).rows.length > 0,
    // A write transaction already holds the whole file.
    lock: async () => {},
    lockDurably: async () => () => syncLog(file),
    prepare: async () => driver.database().exec("pragma journal_mode = wal"),
    wake: async () => {},
    fleet: null,
    explain: (error) => explain(error, file),
  };
}

/** A commit is an append to the write-ahead log. SQLite keeps no lock on that file, so closing it here drops none. */
function syncLog(file: string): void {
  const descriptor = openSync(`${file}-wal`, "r+");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** The driver is also its only connection. It exists because Kysely's own driver cannot `begin immediate`. */
class SqliteDriver implements Driver, DatabaseConnection {
  readonly #file: string;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #database: DatabaseSyncInstance | undefined;

  constructor(file: string) {
    this.#file = file;
  }

  database(): DatabaseSyncInstance {
    // The binding would wait for a lock with the event loop blocked, so waiting is left to the store's retries.
    this.#database ??= new DatabaseSync(this.#file, { timeout: 0 });
    return this.#database;
  }

  async init(): Promise<void> {
    // In WAL mode this survives a crash of the process. A power cut may lose the last commits, never part of one.
    this.database().exec("pragma synchronous = normal");
  }

  async acquireConnection(): Promise<DatabaseConnection> {
    return this;
  }

  async releaseConnection(): Promise<void> {}

  async beginTransaction(_: DatabaseConnection, { accessMode }: TransactionSettings): Promise<void> {
    // A transaction that starts as a reader fails at once, without waiting, if it later needs a contended lock.
    this.database().exec(accessMode === "read only" ? "begin" : "begin immediate");
  }

  async commitTransaction(): Promise<void> {
    this.database().exec("commit");
  }

  async rollbackTransaction(): Promise<void> {
    // After some errors, such as a full disk, SQLite has rolled back by itself.
    if (this.#database?.isTransaction) this.#database.exec("rollback");
  }

  async executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.#statements.size > MAX_STATEMENTS) this.#statements.clear();
    const statement = this.#statements.get(query.sql) ?? this.database().prepare(query.sql);
    this.#statements.set(query.sql, statement);
    return { rows: statement.all(...query.parameters) };
  }

  streamQuery(): never {
    throw new Error("Read in pages instead of streaming.");
  }

  async destroy(): Promise<void> {
    // The file stays open until its statements have been garbage collected.
    this.#statements.clear();
    this.#database?.close();
  }
}

function explain(error: unknown, file: string): BelayError | null {
  const message = messageOf(error);
  const fault = (code: BelayError["code"], text: string): BelayError => new BelayError(code, text, { cause: error });
  if (/database is locked|locking protocol/.test(message)) {
    return fault("store_unavailable", `Another process keeps ${file} locked. End it and try again.`);
  }
  if (/database or disk is full|disk I\/O error/.test(message)) {
    return fault("disk_full", `Cannot write ${file}: the disk is full or failing. Free some space and try again.`);
  }
  if (/readonly database|unable to open database/.test(message)) {
    return fault(
      "not_writable",
      `Cannot write ${file}. Make it and its folder writable, or set BELAY_HOME to one that is.`,
    );
  }
  if (/is not a database|disk image is malformed/.test(message)) {
    return fault(
      "store_damaged",
      `${file} is damaged (${message}). Restore it from a backup, or move it aside to start afresh.`,
    );
  }
  return null;
}

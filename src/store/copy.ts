import { sql } from "kysely";
import type { Tables, Tx } from "./tables.ts";

const PAGE_ROWS = 200;

/** Every table must be named, so that a new one cannot be forgotten. */
const IS_COPIED = {
  jobs: true,
  attempts: true,
  guard_states: true,
  replies: true,
  audit_entries: true,
  audit_heads: true,
  operations: true,
  approvals: true,
  messages: true,
  approvers: true,
  breakers: true,
  lane_breakers: true,
  daily_spend: true,
  effects: true,
  schedules: true,
  sessions: true,
  outbox: true,
  servers: true,
  // These describe a database or a process, not a project.
  schema_version: false,
  workers: false,
  couriers: false,
  sign_ins: false,
  public_keys: false,
  receipts: false,
} satisfies Record<keyof Tables, boolean>;

export const COPIED_TABLES = Object.entries(IS_COPIED).flatMap(([name, isCopied]) =>
  isCopied ? (name as keyof Tables) : [],
);

export async function projectsWithHistory({ db }: Tx): Promise<string[]> {
  return (await db.selectFrom("audit_heads").select("project").distinct().execute()).map(({ project }) => project);
}

/** Copies a table from SQLite unchanged, except that any `host` column is set to `host`. Returns the number of rows. */
export async function copyTable(from: Tx, to: Tx, table: keyof Tables, host: string): Promise<number> {
  let copied = 0;
  for (let after = 0; ; ) {
    const { rows } = await sql<{
      rowid: number;
    }>`select rowid, * from ${sql.table(table)} where rowid > ${after} order by rowid limit ${sql.lit(PAGE_ROWS)}`.execute(
      from.db,
    );
    const last = rows.at(-1);
    if (!last) return copied;
    const values = rows.map(({ rowid: _, ...row }) => ("host" in row ? { ...row, host } : row));
    // With `returning`, the insert is waited for, and the source is read no faster than the target takes it.
    await to.db
      .insertInto(table)
      .values(values as never)
      .returning(sql`1`.as("one"))
      .execute();
    copied += rows.length;
    after = last.rowid;
  }
}

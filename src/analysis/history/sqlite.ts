import { existsSync, realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { BelayError, messageOf } from "../../core/errors.ts";
import { listOf } from "../../core/text.ts";
import { holdsJobs } from "./columns.ts";
import type { HistoryOptions } from "./options.ts";
import { badHistory, type Table } from "./table.ts";

const LOCK_PATIENCE_MS = 5000;
/** The byte of the file's header that is 2 in WAL mode. */
const WRITE_VERSION = 18;

export function withSqliteTable<T>(file: string, head: Buffer, options: HistoryOptions, work: (table: Table) => T): T {
  let database: DatabaseSyncInstance | undefined;
  try {
    database = openUntouched(realpathSync(file), head[WRITE_VERSION] === 2);
    return work(tableOf(file, database, options));
  } catch (error) {
    if (error instanceof BelayError) throw error;
    throw badHistory(file, `SQLite cannot read it (${messageOf(error)}). Try a copy made with sqlite3's .backup.`);
  } finally {
    database?.close();
  }
}

/** Even a read-only connection creates a WAL database's `-wal` and `-shm` files, and then cannot remove them. */
function openUntouched(path: string, isWal: boolean): DatabaseSyncInstance {
  const open = (query: string): DatabaseSyncInstance =>
    new DatabaseSync(`${pathToFileURL(path).href}?mode=ro${query}`, { readOnly: true, timeout: LOCK_PATIENCE_MS });
  if (isWal && !existsSync(`${path}-wal`)) return open("&immutable=1");
  if (!isWal || existsSync(`${path}-shm`)) return open("");
  // A log that was copied without its index. In exclusive mode the index is built in memory.
  const database = open("&vfs=unix-none");
  database.exec("pragma locking_mode = exclusive");
  return database;
}

function tableOf(file: string, database: DatabaseSyncInstance, options: HistoryOptions): Table {
  const namesOf = (sql: string, ...values: string[]): string[] =>
    database
      .prepare(sql)
      .all(...values)
      .map(({ name }) => String(name));
  const columnsOf = (table: string): string[] => namesOf("select name from pragma_table_xinfo(?)", table);
  const listed = (types: string): string[] =>
    namesOf(`select name from pragma_table_list where type in (${types}) and name not glob 'sqlite_*' order by name`);
  const tables = listed("'table'");
  const all = listed("'table', 'view'");
  const named = options.table?.toLowerCase();
  const found =
    named === undefined
      ? tables.filter((table) => tables.length === 1 || holdsJobs(columnsOf(table), options))
      : all.filter((table) => table.toLowerCase() === named);
  const [table] = found;
  if (all.length === 0) throw badHistory(file, "it has no tables. Check that it is the right database.");
  if (found.length > 1)
    throw badHistory(file, `several tables could hold the jobs. Give --table one of: ${listOf(found, 20)}.`);
  if (table === undefined) {
    const problem = named === undefined ? "no table has a lane, a status and a time" : `there is no table \`${named}\``;
    throw badHistory(file, `${problem}. Give --table one of: ${listOf(all, 20)}.`);
  }
  const columns = columnsOf(table);
  return {
    columns,
    unit: "row",
    scan(wanted, sink, onProgress) {
      // As text, since a time in nanoseconds is too large for a number.
      const cells = wanted.map((index) => (index < 0 ? "null" : `cast(${quoted(columns[index] ?? "")} as text)`));
      const total = Number(database.prepare(`select count(*) as count from ${quoted(table)}`).get().count);
      const rows = database.prepare(`select ${cells.join(", ")} from ${quoted(table)}`);
      rows.setReturnArrays(true);
      let place = 0;
      for (const row of rows.iterate()) {
        sink.row(++place, row);
        onProgress(place, total);
      }
    },
  };
}

function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

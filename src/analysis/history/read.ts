import { open } from "node:fs/promises";
import { decodeText } from "../../core/decode.ts";
import { hasCode, unreadable } from "../../core/errors.ts";
import { memoize } from "../../core/memoize.ts";
import { plural } from "../../core/text.ts";
import { placesOf } from "./columns.ts";
import { csvTable } from "./csv.ts";
import { isJson, jsonTable } from "./json.ts";
import { FIELDS, type Field, type HistoryOptions } from "./options.ts";
import type { PastJob } from "./past-job.ts";
import { JobCollector, type Skipped } from "./rows.ts";
import { badHistory, type Progress, type Table } from "./table.ts";

export type { HistoryOptions, Skipped };

const SQLITE_MAGIC = "SQLite format 3\0";

export interface History {
  /** Oldest first, in an order that does not depend on the file's. */
  jobs: PastJob[];
  skipped: Skipped;
  /** The column that each field was read from. */
  columns: Record<Field, string | null>;
}

/** Reads another orchestrator's CSV, JSON Lines or SQLite file, which it knows by its content and never changes. */
export async function readHistory(
  file: string,
  options: HistoryOptions,
  onProgress: Progress = () => {},
): Promise<History> {
  const read = (table: Table): History => historyOf(file, table, options, onProgress);
  const content = await contentOf(file);
  if (typeof content !== "string") return (await import("./sqlite.ts")).withSqliteTable(file, content, options, read);
  if (options.table !== undefined) throw badHistory(file, "it is no SQLite database. Leave out --table.");
  if (content.trim() === "") throw badHistory(file, "it is empty. Export the history again.");
  return read(isJson(content) ? jsonTable(file, content, options) : csvTable(content, options));
}

/** A sentence for the user, or null if every row was read. */
export function describeSkipped({ count, unit, first }: Skipped): string | null {
  if (count === 0) return null;
  const places = first.map(({ at, reason }) => `${unit} ${at} (${reason})`).join(", ");
  return `${plural(count, "row")} could not be read: ${places}${count > first.length ? " and more" : ""}.`;
}

/** What a lane's name is, whatever its letter case. */
export function laneKey(name: string): string {
  return name.normalize("NFKC").toLowerCase().replace(/\.$/, "");
}

/** The header of a database, or else the whole text. */
async function contentOf(file: string): Promise<Buffer | string> {
  try {
    const handle = await open(file);
    try {
      const head = Buffer.alloc(100);
      // A pipe cannot be read twice, and is no database.
      if ((await handle.stat()).isFile()) await handle.read(head, 0, head.length, 0);
      if (head.toString("latin1").startsWith(SQLITE_MAGIC)) return head;
      const bytes = await handle.readFile();
      return decodeText(bytes, { strict: true, allowUtf16: true }).replace(/\r\n?/g, "\n");
    } finally {
      await handle.close();
    }
  } catch (cause) {
    if (hasCode(cause, "ERR_ENCODING_INVALID_ENCODED_DATA"))
      throw badHistory(file, "it is neither UTF-8 text nor SQLite. Save it as CSV UTF-8.");
    if (hasCode(cause, "ERR_STRING_TOO_LONG", "ERR_FS_FILE_TOO_LARGE"))
      throw badHistory(file, "it is over 512 MB. Export fewer rows or columns, or import it into SQLite.");
    throw unreadable(file, cause);
  }
}

function historyOf(file: string, table: Table, options: HistoryOptions, onProgress: Progress): History {
  const places = placesOf(file, table.columns, options);
  const collector = new JobCollector(file, table.unit, options);
  table.scan(places, collector, onProgress);
  const { skipped } = collector;
  const jobs = collector.finish();
  if (jobs.length === 0 && skipped.count > 0)
    throw badHistory(file, `${describeSkipped(skipped)} None is left. ${fixFor(skipped)}`);
  spellLanesAlike(jobs);
  const columns = FIELDS.map((field, index) => [field, table.columns[places[index] ?? -1] ?? null]);
  return { jobs: jobs.sort(inOrder), skipped, columns: Object.fromEntries(columns) };
}

function fixFor({ first }: Skipped): string {
  const isFor = (words: RegExp): boolean => first.some(({ reason }) => words.test(reason));
  if (isFor(/` has a zone/)) return "Replace the zone with its offset, as in `2026-01-15 15:04 +05:30`.";
  if (isFor(/^no date in the order/)) return "Check --date-order.";
  return isFor(/` is no time$/)
    ? "Save the times in a spelling such as `2026-01-15 15:04 +09:00`, or if that is the wrong column, give --time-column."
    : "Name the right columns, as with --time-column.";
}

/** Each lane takes its plainest spelling, or else its commonest. */
function spellLanesAlike(jobs: readonly PastJob[]): void {
  const counts = new Map<string, number>();
  for (const { lane } of jobs) counts.set(lane, (counts.get(lane) ?? 0) + 1);
  const commonestLast = [...counts].sort(([a, ofA], [b, ofB]) => ofA - ofB || compare(a, b));
  const commonest = new Map(commonestLast.map(([name]) => [laneKey(name), name]));
  const spelling = memoize((name: string) =>
    counts.has(laneKey(name)) ? laneKey(name) : commonest.get(laneKey(name)),
  );
  for (const job of jobs) job.lane = spelling(job.lane) ?? job.lane;
}

function inOrder(a: PastJob, b: PastJob): number {
  return (
    a.atMs - b.atMs ||
    (a.endedAtMs ?? -1) - (b.endedAtMs ?? -1) ||
    compare(a.lane, b.lane) ||
    compare(a.title, b.title) ||
    compare(a.outcome, b.outcome) ||
    compare(a.error, b.error)
  );
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

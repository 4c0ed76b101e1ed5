import { memoize } from "../../core/memoize.ts";
import { listOf, oneLine } from "../../core/text.ts";
import { FIELDS, type Field, type HistoryOptions } from "./options.ts";
import { badHistory, keyOf } from "./table.ts";

/** From the surest names to the least sure. Only two of the same rank are ambiguous. */
const NAMES: Record<Field, readonly string[]> = {
  lane: ["lane target_agent", "agent agent_name agent_id", "worker queue assignee"],
  title: ["title", "task_title job_title task_name job_name subject", "name task job", "prompt description summary"],
  status: ["status", "state job_status task_status", "outcome", "result"],
  time: [
    "created_at time",
    "timestamp created submitted_at queued_at enqueued_at",
    "started_at start_time",
    "datetime date",
  ],
  end: ["ended_at finished_at completed_at end_time"],
  error: ["error", "error_message error_text error_msg last_error", "failure_reason error_code", "reason"],
};

export const REQUIRED: readonly Field[] = ["lane", "status", "time"];

const ranksOf = memoize((field: Field) => NAMES[field].map((rank) => rank.split(" ").map(keyOf)));

function candidates(columns: readonly string[], field: Field, options: HistoryOptions): number[] {
  const named = options.columns?.[field];
  const where = (matches: (column: string) => boolean): number[] =>
    columns.flatMap((column, index) => (matches(column) ? [index] : []));
  const exact = where((column) => column === named);
  if (exact.length > 0) return exact;
  const ranks = named === undefined ? ranksOf(field) : [[keyOf(named)]];
  return ranks.map((keys) => where((column) => keys.includes(keyOf(column)))).find(({ length }) => length > 0) ?? [];
}

/** The fields for which these names have a column. It tells a header from a title, and a table of jobs from others. */
export function fieldsIn(columns: readonly string[], options: HistoryOptions): Field[] {
  return FIELDS.filter((field) => candidates(columns, field, options).length > 0);
}

/** The place of each of `FIELDS`, or -1 for one that may be missing and is. */
export function placesOf(file: string, columns: readonly string[], options: HistoryOptions): number[] {
  const shown = (names: readonly string[]): string =>
    listOf(
      names.filter(Boolean).map((name) => `\`${oneLine(name, 40)}\``),
      12,
    );
  return FIELDS.map((field) => {
    const found = candidates(columns, field, options);
    const named = options.columns?.[field];
    if (found.length > 1) {
      const names = found.map((index) => columns[index] ?? "");
      const fix = new Set(names).size > 1 ? `Choose one with --${field}-column` : "Rename or remove all but one";
      throw badHistory(file, `the ${field} could be in any of the columns ${shown(names)}. ${fix}.`);
    }
    if (found.length > 0 || (named === undefined && !REQUIRED.includes(field))) return found[0] ?? -1;
    const missing = named === undefined ? `for the ${field}` : shown([named]);
    throw badHistory(file, `there is no column ${missing}. Give --${field}-column one of: ${shown(columns)}.`);
  });
}

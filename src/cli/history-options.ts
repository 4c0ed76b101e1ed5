import { type Command, InvalidArgumentError, Option } from "commander";
import { DATE_ORDERS, type DateOrder, FIELDS, type Field, type HistoryOptions } from "../analysis/history/options.ts";
import { notEmpty } from "./options.ts";

type Statuses = NonNullable<HistoryOptions["statuses"]>;

export type HistoryFlags = { [Name in Field as `${Name}Column`]?: string } & {
  table?: string;
  dateOrder?: DateOrder;
  statusMeans?: Statuses;
};

const HOLDS: Record<Field, string> = {
  lane: "each job's lane",
  title: "each job's title",
  status: "each job's status",
  time: "the time each job was submitted; a time with no zone is UTC",
  end: "the time each job ended",
  error: "each job's error",
};

/** The flags that say how to read another orchestrator's history. */
export function withHistoryOptions(command: Command): Command {
  command.option("--table <name>", "the SQLite table or view that holds the jobs", notEmpty);
  for (const field of FIELDS)
    command.option(`--${field}-column <name>`, `the column that holds ${HOLDS[field]}`, notEmpty);
  return command
    .addOption(
      new Option("--date-order <order>", "the order of day, month and year in dates such as 01/02/2026").choices(
        DATE_ORDERS,
      ),
    )
    .option(
      "--status-means <word=outcome>",
      "count a status as success, failure or unknown, as in shipped=success; may be repeated",
      statusMeaning,
    );
}

export function historyOptionsOf(flags: HistoryFlags): HistoryOptions {
  return {
    table: flags.table,
    columns: Object.fromEntries(FIELDS.map((field) => [field, flags[`${field}Column`]])),
    dateOrder: flags.dateOrder,
    statuses: flags.statusMeans,
  };
}

/** Whether any was given, which is a mistake where there is no file to read. */
export function hasHistoryOptions(flags: HistoryFlags): boolean {
  const { columns = {}, ...others } = historyOptionsOf(flags);
  return Object.values({ ...columns, ...others }).some((value) => value !== undefined);
}

function statusMeaning(text: string, earlier: Statuses = []): Statuses {
  const [, word, outcome] = /^(.+)=(\w+)$/s.exec(text) ?? [];
  if (word && (outcome === "success" || outcome === "failure" || outcome === "unknown"))
    return [...earlier, [word, outcome]];
  throw new InvalidArgumentError("It must be WORD=success, WORD=failure or WORD=unknown.");
}

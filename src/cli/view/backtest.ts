import type { Backtest, PolicyResult } from "../../analysis/backtest/backtest.ts";
import type { LaneResult } from "../../analysis/backtest/tally.ts";
import { timeText } from "../../analysis/report/words.ts";
import { formatCount, formatDuration, listOf, oneLine, plural } from "../../core/text.ts";
import { out, safe, table } from "./terminal.ts";

type Figure = Exclude<keyof LaneResult, "lane">;

const ROWS: readonly (readonly [Figure, string, "always"?])[] = [
  ["failures_avoided", "Failures avoided", "always"],
  ["failures_moved", "  of them run later or elsewhere"],
  ["successes_blocked", "Successes blocked", "always"],
  ["successes_moved", "  of them run later or elsewhere"],
  ["trips", "Trips", "always"],
  ["shut_s", "Time shut", "always"],
  ["reroutes", "Rerouted", "always"],
  ["drops", "Dropped", "always"],
  ["holds", "Held", "always"],
  ["still_held", "  of them to the end"],
  ["longest_hold_s", "  longest wait"],
  ["refusals", "Refused as unfit"],
  ["observed", "Only observed"],
  ["unknowns", "Outcome unknown"],
];

const UNKNOWN = `Outcome unknown: the job was launched at another time or on another lane than it really was, or its record has no
result. It might have failed or succeeded. The breakers were told nothing of it.`;

/** `file` is the export, if the jobs came from one. */
export function backtestText(result: Backtest, notes: readonly string[], file: string | undefined): string {
  const { jobs, from, to, lanes, current } = result;
  if (from === null || to === null)
    return file === undefined
      ? "This project has no jobs yet. To try the policy on another orchestrator's, give --history FILE."
      : safe(`${file} has no jobs.`);
  const remarks = [
    ...([...lanes, ...current.lanes].some(({ unknowns }) => unknowns > 0) ? [UNKNOWN] : []),
    ...undeclared("current", current),
    ...undeclared("proposed", result),
    ...notes,
  ];
  return [
    `${plural(jobs, "job")}, from ${timeText(from)} to ${timeText(to)} UTC`,
    ...lanes.map((lane, index) => laneText(current.lanes[index] ?? lane, lane)),
    ...(remarks.length > 0 ? [safe(remarks.join("\n"))] : []),
  ].join("\n\n");
}

function laneText(current: LaneResult, proposed: LaneResult): string {
  const { lane, jobs, failures, successes } = proposed;
  const record = `${plural(jobs, "job")}, of which ${formatCount(failures)} failed and ${formatCount(successes)} succeeded`;
  const heading = `${out.bold(safe(oneLine(lane, 60)))}: ${record}`;
  const matters = (figure: Figure): boolean => current[figure] > 0 || proposed[figure] > 0;
  if (!ROWS.some(([figure]) => matters(figure))) return `${heading}. Neither policy steps in.`;
  const rows = ROWS.filter(([figure, , always]) => always || matters(figure)).map(([figure, label]) => {
    const shown = (value: number): string =>
      figure.endsWith("_s") ? formatDuration(value * 1000) : formatCount(value);
    const paint = current[figure] === proposed[figure] ? String : out.bold;
    return [`  ${label}`, shown(current[figure]), paint(shown(proposed[figure]))];
  });
  return `${heading}\n${table([["", "CURRENT", "PROPOSED"].map(out.dim), ...rows])}`;
}

function undeclared(which: string, { undeclared_lanes }: PolicyResult): string[] {
  const names = undeclared_lanes.map((name) => oneLine(name, 60));
  return names.length > 0 ? [`Not in the ${which} policy, and so with default settings: ${listOf(names, 10)}.`] : [];
}

import type { Gap } from "../../agents/history.ts";
import type { Budget } from "../../core/budget.ts";
import type { Spend } from "../../core/spend.ts";

/** What may stop a run. `loops` includes exploration. */
export const SIGNAL_GROUPS = ["loops", "tokens", "time", "cost"] as const;
export type SignalGroup = (typeof SIGNAL_GROUPS)[number];

/** Why a limit could not be tried on the whole of a run. */
export type Lack = Gap | "no_usage" | "unreadable_usage" | "no_times" | "no_steps" | "missing_results";

export type Untried = Partial<Record<SignalGroup, Lack>>;

/** What a replay found out about the record of one run. */
export interface Findings {
  spend: Spend;
  steps: number;
  timed: boolean;
  lacksResults: boolean;
  gaps: ReadonlySet<Gap>;
}

/** For each limit, what keeps it from being tried. Where several things do, the first is given. */
const NEEDS: Readonly<Record<SignalGroup, readonly Lack[]>> = {
  loops: ["no_steps", "skipped_lines", "missing_subagents", "missing_results"],
  tokens: ["no_usage", "unreadable_usage", "skipped_lines", "missing_subagents", "missing_replies"],
  time: ["no_times", "skipped_lines"],
  cost: ["no_usage", "unreadable_usage", "skipped_lines", "missing_subagents", "missing_replies"],
};

export function limitsInForce(budget: Budget): SignalGroup[] {
  return SIGNAL_GROUPS.filter((group) =>
    group === "loops" ? !budget.personIsPresent : budget.limits[group] !== undefined,
  );
}

/** The limits that might have stopped the run, had all of it been on record. */
export function untried(limits: readonly SignalGroup[], findings: Findings): Untried {
  const { spend, steps, timed, lacksResults, gaps } = findings;
  const lacks = new Set<Lack>(gaps);
  if (spend.usage === "none") lacks.add("no_usage");
  if (spend.usage === "unreadable") lacks.add("unreadable_usage");
  if (!timed) lacks.add("no_times");
  // An agent that answers without a call has usage. A plain program has neither, whatever it did.
  if (steps === 0 && spend.usage === "none") lacks.add("no_steps");
  if (lacksResults) lacks.add("missing_results");

  const result: Untried = {};
  for (const limit of limits) {
    const lack = NEEDS[limit].find((each) => lacks.has(each));
    if (lack) result[limit] = lack;
  }
  return result;
}

/** On how many runs one limit could not be tried, for each reason. The most common reason comes first. */
export function countLacks(runs: readonly { untried: Untried }[], limit: SignalGroup): [lack: Lack, runs: number][] {
  const counts = new Map<Lack, number>();
  for (const run of runs) {
    const lack = run.untried[limit];
    if (lack) counts.set(lack, (counts.get(lack) ?? 0) + 1);
  }
  return [...counts].sort(([, a], [, b]) => b - a);
}

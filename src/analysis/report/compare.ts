import type { PastJob } from "../history/past-job.ts";
import { type History, laneKey } from "../history/read.ts";
import { policyHistories } from "./changes.ts";
import type { JobFacts, Outcome } from "./facts.ts";
import { dropsText, fallsAfterChanges, fallText } from "./falls.ts";
import { groupBy } from "./lists.ts";
import { outcomesOf, type Period } from "./outcomes.ts";
import type { Baseline, Comparison, Outcomes, Report, Warning } from "./report.ts";
import { type Activity, byLane, supervisionOf } from "./supervision.ts";
import { iso } from "./words.ts";

export type Export = Pick<History, "jobs" | "skipped">;

export interface Compared {
  comparison: Comparison;
  warnings: Warning[];
}

/** `jobs` are those of both periods, since a policy may have changed in either. */
export function withPrevious(previous: Activity, { fromMs, toMs }: Period, jobs: readonly JobFacts[]): Compared {
  const baseline = (activity: Activity): Baseline => ({
    ...ratesOf(outcomesOf(activity.jobs)),
    ...supervisionOf(activity),
  });
  const histories = policyHistories(jobs);
  const changes = histories.flatMap((history) => history.changes.map(({ change }) => change));
  return {
    comparison: {
      against: "previous",
      from: iso(fromMs),
      to: iso(toMs),
      total: baseline(previous),
      lanes: byLane(previous).map(([lane, activity]) => ({ lane, ...baseline(activity) })),
      policy_changes: changes.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)),
      skipped: null,
    },
    warnings: histories.flatMap((history) => fallsAfterChanges(history, toMs)),
  };
}

/** A job with no outcome counts as not completed. That can only understate the past, so it raises no false warning. */
const PAST_OUTCOMES: Record<PastJob["outcome"], Outcome> = { success: "done", failure: "failed", unknown: "cancelled" };

/** The export is the time before Belay, whatever its dates, so the policy change is Belay itself. */
export function withExport({ jobs: past, skipped }: Export, now: Pick<Report, "total" | "lanes">): Compared {
  const outcomes = (some: readonly PastJob[]): Outcomes =>
    outcomesOf(some.map(({ outcome }) => ({ outcome: PAST_OUTCOMES[outcome] })));
  const total = outcomes(past);
  const spellings = new Map(now.lanes.map(({ lane }) => [laneKey(lane), lane]));
  const lanes = new Map(
    [...groupBy(past, ({ lane }) => lane)].map(([lane, own]) => [spellings.get(laneKey(lane)) ?? lane, outcomes(own)]),
  );
  const fell = (lane: string | null, before: Outcomes | undefined, after: Outcomes): Warning[] => {
    const fall = before && fallText(before, after);
    const text = `Completion ${lane === null ? "over all lanes" : `on lane ${lane}`} ${fall} since the time before Belay.`;
    return fall ? [{ kind: "completion_fell", lane, text: text + dropsText(after) }] : [];
  };
  const warnings = now.lanes.flatMap((each) => fell(each.lane, lanes.get(each.lane), each));
  return {
    comparison: {
      against: "export",
      from: iso(past.reduce((least, { atMs }) => Math.min(least, atMs), past[0]?.atMs ?? 0)),
      to: iso(past.reduce((most, { atMs }) => Math.max(most, atMs), past[0]?.atMs ?? 0)),
      total: ratesOf(total),
      lanes: [...lanes]
        .map(([lane, each]) => ({ lane, ...ratesOf(each) }))
        .sort((a, b) => b.jobs - a.jobs || (a.lane < b.lane ? -1 : 1)),
      policy_changes: [],
      skipped,
    },
    // Lanes may have had other names then, or have each too few jobs.
    warnings: warnings.length > 0 ? warnings : fell(null, total, now.total),
  };
}

function ratesOf({ jobs, failure_rate, completion }: Outcomes): Baseline {
  return { jobs, failure_rate, completion };
}

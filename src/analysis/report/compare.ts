import { formatCount, plural } from "../../core/text.ts";
import type { PastJob } from "../history/past-job.ts";
import { type History, laneKey } from "../history/read.ts";
import { type PolicyHistory, policyHistories } from "./changes.ts";
import type { JobFacts, JobOutcome } from "./facts.ts";
import { groupBy } from "./lists.ts";
import { outcomesOf, type Period } from "./outcomes.ts";
import type { Baseline, Comparison, Outcomes, Report, Warning } from "./report.ts";
import { type Activity, byLane, supervisionOf } from "./supervision.ts";
import { iso, percent, timeText } from "./words.ts";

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
const PAST_OUTCOMES: Record<PastJob["outcome"], JobOutcome> = {
  success: "done",
  failure: "failed",
  unknown: "cancelled",
};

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

const MIN_JOBS = 10;
const MIN_FALL_POINTS = 15;
const MIN_STANDARD_ERRORS = 2;

/** A large fall, with enough jobs on both sides that chance is an unlikely cause. Null for any other. */
export function fallText(before: Outcomes, after: Outcomes): string | null {
  const [earlier, later] = [before.jobs - before.open, after.jobs - after.open];
  if (Math.min(earlier, later) < MIN_JOBS) return null;
  const fall = before.done / earlier - after.done / later;
  const pooled = (before.done + after.done) / (earlier + later);
  const standardError = Math.sqrt(pooled * (1 - pooled) * (1 / earlier + 1 / later));
  if (Math.round(fall * 100) < MIN_FALL_POINTS || fall < MIN_STANDARD_ERRORS * standardError) return null;
  const share = ({ completion }: Outcomes, jobs: number): string => `${percent(completion)} of ${plural(jobs, "job")}`;
  return `fell from ${share(before, earlier)} to ${share(after, later)}`;
}

/** Sets the jobs under each policy against those under the one before. A policy that ended before `sinceMs` is past. */
function fallsAfterChanges({ jobs, changes }: PolicyHistory, sinceMs: number): Warning[] {
  return changes.flatMap(({ index, change }, place) => {
    // A policy that was changed again at once has too few jobs to stand as the time before.
    const start = Math.max(0, Math.min(changes[place - 1]?.index ?? 0, index - MIN_JOBS));
    const under = jobs.slice(index, changes[place + 1]?.index);
    const after = outcomesOf(under);
    const fall = under.some(({ atMs }) => atMs >= sinceMs) && fallText(outcomesOf(jobs.slice(start, index)), after);
    if (!fall) return [];
    const settings = change.settings.map(({ name, from, to }) => `${name} from ${from} to ${to}`);
    const text =
      `Completion of the jobs sent to lane ${change.lane} ${fall} after its policy changed at ` +
      `${timeText(change.at)} UTC: ${settings.join("; ")}.${dropsText(after)}`;
    return [{ kind: "completion_fell", lane: change.lane, text }];
  });
}

function dropsText({ dropped }: Outcomes): string {
  return dropped > 0 ? ` Of those, ${formatCount(dropped)} ${dropped === 1 ? "was" : "were"} dropped unrun.` : "";
}

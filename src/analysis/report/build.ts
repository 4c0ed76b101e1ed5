import { formatCount, plural } from "../../core/text.ts";
import type { ProjectEvent } from "../../store/report.ts";
import { type Compared, type Export, withExport, withPrevious } from "./compare.ts";
import { skippedTicks, tripsOf } from "./events.ts";
import type { JobFacts } from "./facts.ts";
import { groupBy, lastOf } from "./lists.ts";
import { outcomesOf, type Period, timelineOf } from "./outcomes.ts";
import type { Cause, Figures, LaneReport, Report, Streak, Warning } from "./report.ts";
import { spentBy, withOwnSpend } from "./spend.ts";
import { type Activity, byLane, supervisionOf } from "./supervision.ts";
import { iso } from "./words.ts";

export interface ReportRequest {
  project: string;
  /** It ends now. */
  period: Period;
  against: "previous" | Export | null;
}

export function periodBefore({ fromMs, toMs }: Period): Period {
  return { fromMs: Math.max(0, 2 * fromMs - toMs), toMs: fromMs };
}

/** A job counts, with all that came of it, in the period of its submission. */
export function buildReport(
  { project, period, against }: ReportRequest,
  facts: readonly JobFacts[],
  events: readonly ProjectEvent[],
): Report {
  const all = withOwnSpend(facts).sort((a, b) => a.ordinal - b.ordinal);
  const jobs = all.filter(({ byHand }) => !byHand);
  const [trips, skips] = [tripsOf(events), skippedTicks(events, jobs)];
  const between = (fromMs: number, toMs: number): Activity => {
    const isIn = ({ atMs }: { atMs: number }): boolean => atMs >= fromMs && atMs < toMs;
    const own = jobs.filter(isIn);
    const refusals = own.flatMap((job) => job.refusals);
    const failures = own.flatMap((job) => job.failures);
    return { jobs: own, refusals, failures, trips: trips.filter(isIn), skips: skips.filter(isIn) };
  };
  const figuresOf = (activity: Activity): Figures => ({
    ...outcomesOf(activity.jobs),
    ...supervisionOf(activity),
    timeline: timelineOf(activity.jobs, period),
  });

  const current = between(period.fromMs, Infinity);
  const activities = byLane(current);
  const total = figuresOf(current);
  const lanes = activities.map(([lane, each]): LaneReport => {
    return { lane, ...figuresOf(each), causes: causesOf(each.failures), streaks: streaksOf(each.jobs) };
  });
  const before = periodBefore(period);
  const compared: Compared | null =
    against === "previous"
      ? withPrevious(between(before.fromMs, before.toMs), before, jobs)
      : against && withExport(against, { total, lanes });
  const byHand = all.filter((job) => job.byHand && job.atMs >= period.fromMs);
  return {
    project,
    from: iso(period.fromMs),
    to: iso(period.toMs),
    warnings: [...(compared?.warnings ?? []), ...activities.flatMap(([lane, each]) => unclearTasks(lane, each.jobs))],
    total,
    lanes,
    by_hand: { tasks: byHand.length, spend: spentBy(byHand) },
    comparison: compared?.comparison ?? null,
  };
}

const MIN_STREAK = 4;
const MIN_EXHAUSTED = 3;
const MIN_EXHAUSTED_SHARE = 0.2;

// Each of these takes the jobs or the failures of one lane, in the order of submission.

/** The commonest first. */
function causesOf(failures: JobFacts["failures"]): Cause[] {
  return [...groupBy(failures, ({ cause }) => cause)]
    .map(([cause, all]) => ({ cause, jobs: all.length, job: lastOf(all).job, reason: lastOf(all).reason }))
    .sort((a, b) => b.jobs - a.jobs);
}

/** The longest first. Only a success ends one: a job that was dropped shows nothing to have been mended. */
function streaksOf(jobs: readonly JobFacts[]): Streak[] {
  const streaks: Streak[] = [];
  for (const family of groupBy(jobs, (job) => job.family).values()) {
    let run: JobFacts[] = [];
    const close = (ongoing: boolean): void => {
      const [first, last] = [run[0], run.at(-1)];
      if (first && last && run.length >= MIN_STREAK)
        streaks.push({ title: last.title, failures: run.length, from: iso(first.atMs), to: iso(last.atMs), ongoing });
      run = [];
    };
    for (const job of family) {
      if (job.outcome === "failed") run.push(job);
      if (job.outcome === "done") close(false);
    }
    close(true);
  }
  return streaks.sort((a, b) => b.failures - a.failures);
}

/** A few hard jobs among many are no pattern, unless they are all the same task. */
function unclearTasks(lane: string, jobs: readonly JobFacts[]): Warning[] {
  const exhausted = jobs.filter((job) => job.exhaustedRetries);
  const ran = jobs.filter((job) => job.exhaustedRetries || job.outcome === "done" || job.outcome === "failed");
  const [commonest] = [...groupBy(exhausted, (job) => job.family).values()].sort((a, b) => b.length - a.length);
  if (!commonest || exhausted.length < MIN_EXHAUSTED) return [];
  if (commonest.length < MIN_EXHAUSTED && exhausted.length < ran.length * MIN_EXHAUSTED_SHARE) return [];
  const { id, title } = lastOf(commonest);
  const text =
    `On lane ${lane}, ${formatCount(exhausted.length)} of ${plural(ran.length, "job")} used up their retries (L1), ` +
    `such as ${id}, "${title}". The task is more likely unclear than the budget too small: ` +
    "say what done means, or split it, before you raise a limit.";
  return [{ kind: "unclear_task", lane, text }];
}

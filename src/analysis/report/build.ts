import type { ProjectEvent } from "../../store/report.ts";
import { type Compared, type Export, withExport, withPrevious } from "./compare.ts";
import { skippedTicks, tripsOf } from "./events.ts";
import type { JobFacts } from "./facts.ts";
import { causesOf, streaksOf, unclearTasks } from "./failures.ts";
import { outcomesOf, type Period, timelineOf } from "./outcomes.ts";
import type { Figures, LaneReport, Report } from "./report.ts";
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

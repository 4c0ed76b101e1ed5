import { DAY_MS } from "../../core/clock.ts";
import type { JobFacts, JobOutcome } from "./facts.ts";
import { groupBy, sum } from "./lists.ts";
import type { Outcomes, Point, Rate } from "./report.ts";
import { iso } from "./words.ts";

const MAX_STEPS = 31;
const MINUTE_MS = 60_000;
const YEAR_MS = 365 * DAY_MS;
const STEPS_MS = [...[1, 5, 15, 60, 180].map((each) => each * MINUTE_MS), ...[1, 7, 30].map((each) => each * DAY_MS)];

export interface Period {
  fromMs: number;
  toMs: number;
}

/** The one definition of a failure rate, for the report and the dashboard. An item may stand for `count` jobs. */
export function outcomesOf(jobs: readonly { outcome: JobOutcome; count?: number }[]): Outcomes {
  const counts = { done: 0, failed: 0, dropped: 0, cancelled: 0, open: 0 };
  for (const { outcome, count = 1 } of jobs) counts[outcome] += count;
  const all = sum(Object.values(counts));
  return {
    jobs: all,
    ...counts,
    failure_rate: rateOf(counts.failed, counts.done + counts.failed),
    completion: rateOf(counts.done, all - counts.open),
  };
}

export function rateOf(part: number, whole: number): Rate {
  return whole === 0 ? null : part / whole;
}

/** Steps start on round times of UTC, so that a point keeps its jobs from one report to the next. */
export function timelineOf(jobs: readonly JobFacts[], { fromMs, toMs }: Period): Point[] {
  const stepMs = STEPS_MS.find((each) => toMs - fromMs <= each * MAX_STEPS) ?? YEAR_MS;
  const stepOf = (ms: number): number => Math.floor(ms / stepMs);
  // Another host's clock may be ahead of this one.
  const steps = groupBy(jobs, ({ atMs }) => stepOf(Math.min(atMs, toMs)));
  return Array.from({ length: stepOf(toMs) - stepOf(fromMs) + 1 }, (_, index) => {
    const step = stepOf(fromMs) + index;
    const { jobs: count, done, failed, failure_rate } = outcomesOf(steps.get(step) ?? []);
    return { from: iso(Math.max(fromMs, step * stepMs)), jobs: count, done, failed, failure_rate };
  });
}

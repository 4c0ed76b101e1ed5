import type { ProjectEvent } from "../../store/report.ts";
import type { JobFacts } from "./facts.ts";
import { groupBy } from "./lists.ts";

/** Something that counts against a lane. */
export interface LaneEvent {
  atMs: number;
  lane: string | null;
}

/** Each time that a lane's closed breaker opened. As in a backtest, a failed probe is no new trip. */
export function tripsOf(events: readonly ProjectEvent[]): LaneEvent[] {
  const last = new Map<string, { state: string; errors: number }>();
  return events.flatMap(({ atMs, event }) => {
    if (event.type !== "breaker" || event.lane === undefined) return [];
    const before = last.get(event.context);
    last.set(event.context, event);
    if (event.what !== "error" || event.state !== "open") return [];
    // Failures go on being counted while it is open, so a count that did not grow began afresh, after it was forgotten.
    const wasForgotten = before?.state === "open" && event.errors <= before.errors;
    return !before || before.state === "closed" || wasForgotten ? [{ atMs, lane: event.lane }] : [];
  });
}

/** A skipped tick has no job, so it goes to the lane of its schedule's job before it, or else of the first. */
export function skippedTicks(events: readonly ProjectEvent[], jobs: readonly JobFacts[]): LaneEvent[] {
  const laneOfJob = new Map(jobs.map(({ id, lane }) => [id, lane]));
  const lanes = new Map([...groupBy(jobs, ({ schedule }) => schedule)].map(([name, [first]]) => [name, first.lane]));
  return events.flatMap(({ atMs, event }) => {
    if (event.type !== "schedule.tick") return [];
    if (event.job === null) return [{ atMs, lane: lanes.get(event.schedule) ?? null }];
    const lane = laneOfJob.get(event.job);
    if (lane !== undefined) lanes.set(event.schedule, lane);
    return [];
  });
}

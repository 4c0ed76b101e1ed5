import type { LaneEvent } from "./events.ts";
import type { JobFacts } from "./facts.ts";
import { groupBy } from "./lists.ts";
import type { Supervision } from "./report.ts";
import { spentBy } from "./spend.ts";

/** What happened in one period, on all lanes or on one. */
export interface Activity {
  jobs: readonly JobFacts[];
  refusals: JobFacts["refusals"];
  failures: JobFacts["failures"];
  trips: readonly LaneEvent[];
  skips: readonly LaneEvent[];
}

/** The busiest first. A lane whose jobs all went elsewhere still has its refusals and failures. */
export function byLane(all: Activity): [lane: string, activity: Activity][] {
  const split = <Item extends { lane: string | null }>(items: readonly Item[]): Map<string | null, Item[]> =>
    groupBy(items, ({ lane }) => lane);
  const [jobs, refusals, trips, skips] = [split(all.jobs), split(all.refusals), split(all.trips), split(all.skips)];
  const failures = split(all.failures);
  const names = new Set([jobs, refusals, failures, trips, skips].flatMap((each) => [...each.keys()]));
  return [...names]
    .filter((lane) => lane !== null)
    .sort()
    .map((lane): [string, Activity] => [
      lane,
      {
        jobs: jobs.get(lane) ?? [],
        refusals: refusals.get(lane) ?? [],
        failures: failures.get(lane) ?? [],
        trips: trips.get(lane) ?? [],
        skips: skips.get(lane) ?? [],
      },
    ])
    .sort(([, a], [, b]) => b.jobs.length - a.jobs.length);
}

export function supervisionOf({ jobs, refusals, trips, skips }: Activity): Supervision {
  const refused = { held: 0, dropped: 0, rerouted: 0, observed: 0 };
  for (const { action } of refusals) refused[action]++;
  const scheduled = jobs.filter(({ schedule, outcome }) => schedule !== null && outcome !== "open");
  return {
    trips: trips.length,
    refusals: refused,
    spend: spentBy(jobs),
    scheduled: {
      due: scheduled.length + skips.length,
      delivered: scheduled.filter(({ outcome }) => outcome === "done").length,
    },
    approvals: approvalsOf(jobs.flatMap(({ waits }) => waits)),
  };
}

function approvalsOf(waits: JobFacts["waits"]): Supervision["approvals"] {
  const seconds = waits.map(({ ms }) => ms / 1000).sort((a, b) => a - b);
  const [lower, upper] = [seconds[(seconds.length - 1) >> 1], seconds[seconds.length >> 1]];
  return {
    asked: waits.length,
    unanswered: waits.filter(({ answered }) => !answered).length,
    median_wait_s: lower === undefined || upper === undefined ? null : (lower + upper) / 2,
    longest_wait_s: seconds.at(-1) ?? null,
  };
}

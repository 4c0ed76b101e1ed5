import type { Config } from "../../config/load.ts";
import type { Progress } from "../history/table.ts";
import type { Past } from "./past.ts";
import { type DayEnd, Simulation } from "./simulation.ts";
import type { LaneResult } from "./tally.ts";

export interface PolicyResult {
  lanes: LaneResult[];
  undeclared_lanes: string[];
}

/** Both policies list the same lanes, in the same order. */
export interface Backtest extends PolicyResult {
  jobs: number;
  from: string | null;
  to: string | null;
  current: PolicyResult;
}

export function backtest(
  past: Past,
  configs: { current: Config; proposed: Config },
  dayEnd: DayEnd,
  onProgress: Progress = () => {},
): Backtest {
  const current = new Simulation(configs.current, past.resets, dayEnd);
  const proposed = new Simulation(configs.proposed, past.resets, dayEnd);
  let done = 0;
  let from: string | null = null;
  for (const job of past.jobs) {
    from ??= new Date(job.starts[0].askedAtMs).toISOString();
    current.arrive(job);
    proposed.arrive(job);
    onProgress(++done, past.count);
  }
  current.stop(past.endMs);
  proposed.stop(past.endMs);
  const named = [...proposed.tally.lanes(), ...current.tally.lanes().map((lane) => proposed.policies.nameOf(lane))];
  const lanes = [...new Set(named)].sort();
  const resultOf = ({ tally, policies }: Simulation): PolicyResult => ({
    lanes: lanes.map((lane) => ({ ...tally.resultOf(policies.nameOf(lane)), lane })),
    undeclared_lanes: [...policies.undeclared].sort(),
  });
  const to = from && new Date(past.endMs).toISOString();
  return { jobs: past.count, from, to, ...resultOf(proposed), current: resultOf(current) };
}

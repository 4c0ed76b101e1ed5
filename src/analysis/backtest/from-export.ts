import { GAP_CODES } from "../../core/evidence.ts";
import { blamesProvider, classify } from "../../core/failures/classify.ts";
import { laneOutcomeOfFault } from "../../core/lanes/outcome.ts";
import type { LaneOutcome } from "../../core/lanes/routing.ts";
import { titleFamily } from "../../core/lanes/titles.ts";
import type { PastJob } from "../history/past-job.ts";
import { FIRST_ATTEMPT, type Past, type RecordedJob } from "./past.ts";
import { remember } from "./remember.ts";

const SUCCESS: LaneOutcome = { type: "success" };

/** `jobs` are oldest first. Each is converted only when it is reached, so that a long history is in memory once. */
export function pastOfExport(jobs: readonly PastJob[]): Past {
  function* recorded(): Generator<RecordedJob> {
    const families = new Map<string, string>();
    const laneOutcomes = new Map<string, LaneOutcome>();
    for (const [index, { lane, title, atMs, endedAtMs, outcome, error }] of jobs.entries()) {
      const endMs = endedAtMs ?? atMs;
      const laneOutcome =
        outcome === "failure" ? (laneOutcomes.get(error) ?? laneOutcomeOfError(error, endMs)) : SUCCESS;
      // The wait until a stated time of day depends on when it was read.
      if (outcome === "failure" && !(laneOutcome.type === "quota" && laneOutcome.resetMs))
        remember(laneOutcomes, error, laneOutcome);
      // Titles that differ only in their digits, as dated ones do, have one family.
      const shape = title.replace(/[1-9]/g, "0");
      const family = families.get(shape) ?? remember(families, shape, titleFamily(title));
      const run = outcome === "unknown" ? null : { lane, startMs: atMs, endMs, laneOutcome };
      yield { id: String(index), lane, title, family, starts: [{ askedAtMs: atMs, why: FIRST_ATTEMPT, run }] };
    }
  }
  const endMs = jobs.reduce((last, job) => Math.max(last, job.endedAtMs ?? job.atMs), 0);
  return { count: jobs.length, jobs: { [Symbol.iterator]: recorded }, resets: [], endMs };
}

function laneOutcomeOfError(text: string, nowMs: number): LaneOutcome {
  if (GAP_CODES.some((code) => text.toLowerCase().includes(code))) return { type: "gap", text };
  const fault = classify({ text }, { ms: nowMs, timeZone: "UTC" });
  // As for a live agent, running out of time is held against the lane.
  const ofLane = fault.class === "timeout" || blamesProvider({ text }, fault.class);
  return ofLane ? laneOutcomeOfFault(fault, text, {}) : { type: "other", text };
}

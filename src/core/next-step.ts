import { agentBlock } from "./handoff/agent-block.ts";
import { handoffForAgent, handoffForStop } from "./handoff/derive.ts";
import type { Situation } from "./handoff/options.ts";
import { type Attempt, describeEnding, type Ending, type JobStatus } from "./job.ts";

/** What follows an attempt's ending. `attempts` is the job's whole history, this one included. */
export function nextStep(
  ending: Ending,
  answer: string | null,
  attempts: readonly Attempt[],
  situation: Situation,
): JobStatus {
  if (ending.type === "cancelled") return { state: "cancelled", reason: ending.reason };
  if (ending.type === "stopped") {
    return { state: "blocked", signal: ending.stop.signal, handoff: handoffForStop(ending.stop, attempts, situation) };
  }
  const items = agentBlock(answer ?? "");
  if (items.length > 0) return { state: "blocked", signal: null, handoff: handoffForAgent(items, attempts, situation) };
  return ending.type === "answered" ? { state: "done" } : { state: "failed", reason: describeEnding(ending) };
}

import type { Classified } from "../failures/classify.ts";
import { describeEnding, type Ending } from "../job.ts";
import type { Transition } from "../ladder.ts";
import { type ClassPolicies, policyOfClass } from "../recovery.ts";
import { clipStart } from "../text.ts";
import type { LaneOutcome } from "./routing.ts";

/**
 * What an attempt's end says about its lane. Null while the job goes on in the same lane, as a job is counted only
 * once.
 */
export function laneOutcomeOf(
  ending: Ending,
  { status, excluded }: Transition,
  classes: ClassPolicies,
): LaneOutcome | null {
  if (status.state === "queued" && !excluded) return null;
  if (status.state === "done") return { type: "success" };
  if (status.state === "waiting" || status.state === "cancelled") return { type: "void" };
  const text = describeEnding(ending);
  if (ending.type === "stopped" || ending.type === "checks_bent") return { type: "other", text };
  // A set-up that fails is the project's fault.
  if (ending.type !== "failed" || ending.inSetup) return { type: "void" };
  if (status.state === "failed" && status.code) return { type: "gap", text };
  const fault = ending.failures.find(({ ofLane }) => ofLane);
  if (fault) return laneOutcomeOfFault(fault, text, classes);
  const output = clipStart(ending.failures[0]?.output ?? "", 500);
  return ending.launch ? { type: "infra", text } : { type: "other", text: `${text} ${output}`.trim() };
}

export function laneOutcomeOfFault(fault: Classified, text: string, classes: ClassPolicies): LaneOutcome {
  if (fault.class === "auth") return { type: "login", text };
  if (fault.class !== "quota_exhausted") return { type: "infra", text };
  const resetMs = fault.retryAfterS ? Math.ceil(fault.retryAfterS * 1000) : null;
  return { type: "quota", text, resetMs, backoffMs: policyOfClass(fault.class, classes).backoffMs };
}

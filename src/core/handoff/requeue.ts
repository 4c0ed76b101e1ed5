import { extend } from "../budget.ts";
import type { Job } from "../job.ts";
import type { Spend } from "../spend.ts";
import type { Action } from "./handoff.ts";

/** The job as it stands once a person has chosen to go on. */
export function requeue(job: Job, action: Exclude<Action, { type: "cancel" }>, spend: Spend): Job {
  const { policy } = job;
  const lanes = [policy.lane, ...policy.otherLanes];
  const lane = (action.type === "reroute" && lanes.find(({ name }) => name === action.lane)) || policy.lane;
  return {
    ...job,
    status: { state: "queued", message: action.message ?? null },
    policy: {
      ...policy,
      lane: { ...lane, model: action.model ?? lane.model },
      otherLanes: policy.otherLanes.filter((other) => other !== lane),
      budget: extend(policy.budget, spend, action.extra ?? {}),
    },
  };
}

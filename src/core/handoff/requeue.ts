import { extend } from "../budget.ts";
import type { AttemptReason, Job } from "../job.ts";
import { overriding } from "../policy.ts";
import type { Spend } from "../spend.ts";
import type { Action } from "./handoff.ts";

/** The job as it stands once a person has chosen to go on. `last` is why its last attempt was made. */
export function requeue(
  job: Job,
  action: Extract<Action, { type: "continue" | "reroute" }>,
  spend: Spend,
  last: AttemptReason | undefined,
): Job {
  const { policy } = job;
  const lanes = [policy.lane, ...policy.otherLanes];
  const lane = (action.type === "reroute" && lanes.find(({ name }) => name === action.lane)) || policy.lane;
  return {
    ...job,
    // A tmux session holds one agent, so on another lane the job is launched as a process.
    session: lane === policy.lane ? job.session : null,
    status: { state: "queued", why: { ...reasonToResume(job, action.message, last), byPerson: true } },
    // A person who moves a job does not want it to fall back to where it was.
    routing: { ...job.routing, excluded: lane === policy.lane ? {} : { [policy.lane.name]: "never" } },
    policy: {
      ...policy,
      lane: { ...lane, model: action.model ?? lane.model },
      otherLanes: policy.otherLanes.filter((other) => other !== lane),
      route: policy.route.map((each) =>
        each.name === lane.name ? { ...each, model: action.model ?? lane.model } : each,
      ),
      budget: extend(policy.budget, spend, action.extra ?? {}),
      overridden: overriding({ ...action.extra, model: action.model }, policy.overridden),
    },
  };
}

/** A decision on a handoff gives the job a new round of retries. Resuming a job that was cut off does not. */
function reasonToResume({ status }: Job, message: string | undefined, last: AttemptReason | undefined): AttemptReason {
  if (status.state === "queued" && status.why.cause === "approval") {
    return { ...status.why, message: [status.why.message, message].filter(Boolean).join("\n\n") };
  }
  if (status.state === "blocked" || message !== undefined) return { cause: "resume", message: message ?? null };
  if (status.state === "queued") return { ...status.why, notBeforeMs: undefined };
  return last ? restartOf(last) : { cause: "start", message: null };
}

/** The reason for an attempt that repeats one which was cut off. */
export function restartOf(last: AttemptReason | undefined): AttemptReason {
  return { cause: last?.cause === "consult" ? "consult" : "restart", message: last?.message ?? null };
}

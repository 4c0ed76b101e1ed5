import { extend } from "../budget.ts";
import type { Attempt, AttemptReason, Job } from "../job.ts";
import { findingsMessage } from "../messages.ts";
import { overriding } from "../policy.ts";
import { purposeOf } from "../run-mode.ts";
import type { Spend } from "../spend.ts";
import type { GoingOn } from "./handoff.ts";

/** The job as it stands once a person has chosen to go on. `last` is its last attempt. */
export function requeue(job: Job, action: GoingOn, spend: Spend, last: Attempt | undefined): Job {
  const { policy } = job;
  const lanes = [policy.lane, ...policy.otherLanes];
  const lane = (action.type === "reroute" && lanes.find(({ name }) => name === action.lane)) || policy.lane;
  return {
    ...job,
    // A tmux session holds one agent, so on another lane the job is launched as a process.
    session: lane === policy.lane ? job.session : null,
    status: { state: "queued", why: { ...reasonToResume(job, action, last), byPerson: true } },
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
function reasonToResume({ status }: Job, action: GoingOn, last: Attempt | undefined): AttemptReason {
  const { message } = action;
  if (action.type === "review")
    return { cause: "review", message: message ?? null, ...(action.acceptsChecks && { acceptsChecks: true }) };
  if (status.state === "blocked" && last && purposeOf(last.why) === "review") {
    const { verdict, findings = "" } = last.end?.review ?? {};
    // The handoff's own option has the findings in its message already.
    if (verdict === "changes" && !message?.includes(findings))
      return { cause: "resume", message: [findingsMessage(findings), message].filter(Boolean).join("\n\n") };
    if (message === undefined) return restartOf(last.why);
  }
  if (status.state === "queued" && status.why.cause === "approval") {
    return { ...status.why, message: [status.why.message, message].filter(Boolean).join("\n\n") };
  }
  if (status.state === "blocked" || message !== undefined) return { cause: "resume", message: message ?? null };
  if (status.state === "queued") return { ...status.why, notBeforeMs: undefined };
  return last ? restartOf(last.why) : { cause: "start", message: null };
}

/** The reason for an attempt that repeats one which was cut off. */
export function restartOf(last: AttemptReason | undefined): AttemptReason {
  const purpose = last ? purposeOf(last) : "work";
  return { cause: purpose === "work" ? "restart" : purpose, message: last?.message ?? null };
}

import { type Admission, type Hold, hold, type Refusal, refusal, type Start } from "./admission.ts";
import { type Amounts, formatReading, usedUp } from "./budget.ts";
import { type FleetView, holdForOtherWorker, onSameMachine } from "./fleet.ts";
import { type AttemptReason, hasEnded, type Job, type JobState } from "./job.ts";
import { unfitness } from "./lanes/fitness.ts";
import { type LaneHealth, route } from "./lanes/route.ts";
import { FALLBACK_MESSAGE } from "./messages.ts";
import { below } from "./paths.ts";
import type { Lane } from "./policy.ts";
import { isByHand, purposeOf, runModeOf } from "./run-mode.ts";
import type { Spend } from "./spend.ts";
import { scopesOverlap, type WriteScope } from "./write-scope.ts";

/** What `admit` needs to know of the other jobs and of the lanes. */
export interface QueueState extends LaneHealth {
  running: readonly Job[];
  /** Only when a worker of a fleet asks. */
  fleetView?: FleetView | undefined;
  /** The job that this job follows. `stuck` is the id of a job in that chain which waits for a person. */
  predecessor: { id: string; state: JobState; stuck: string | null } | null;
}

export interface AdmissionInput extends QueueState {
  spend: Spend;
  /** The job's own limits, reduced to what its ancestors have left. */
  limits: Amounts;
  sandboxProblem: string | null;
  /** Why its tmux session cannot take it. Null if it can, or the job has none. */
  session: Hold | Refusal | null;
}

/** May this job start an attempt? Every launch, first or not, comes through here. */
export function admit(job: Job, input: AdmissionInput): Admission {
  if (job.status.state !== "queued") return refusal(`Job ${job.id} is ${job.status.state}.`);
  const { why } = job.status;
  // The person has already started it.
  if (isByHand(why)) return startAsIs(job, why);
  const unfit = unfitness(job.policy.lane, job.policy);
  if (unfit) return refusal(unfit);
  const { predecessor, session } = input;
  if (runModeOf(job, why).lane.sandbox.mode === "require" && input.sandboxProblem)
    return refusal(`The job requires a sandbox, but ${input.sandboxProblem}. Change that, or use --sandbox auto.`);
  if (predecessor && predecessor.state !== "done" && hasEnded(predecessor.state)) {
    const reason = `It follows job ${predecessor.id}, which ${predecessor.state === "failed" ? "" : "was "}${predecessor.state}. Resume that job, and then this one.`;
    return { ...refusal(reason), state: "cancelled" };
  }
  const spent = usedUp(input.limits, input.spend);
  if (spent.length > 0) {
    const flags = spent.map(({ meter }) => `--${meter}`).join(" and ");
    return refusal(`Job ${job.id} has used ${spent.map(formatReading).join(" and ")}. Give it more with ${flags}.`);
  }
  const admission = admitAmongOthers(job, why, input);
  return (admission.type === "start" && session) || admission;
}

/**
 * The part of `admit` that depends on other jobs, breakers and the clock. It is cheap enough to run on a whole queue.
 */
export function admitAmongOthers(job: Job, why: AttemptReason, queue: QueueState): Admission {
  const { nowMs, predecessor } = queue;
  if (predecessor?.stuck) return hold("person", `a person's decision on job ${predecessor.stuck}, which it follows`);
  if (predecessor && !hasEnded(predecessor.state)) return hold("job", `job ${predecessor.id}, which it follows`);
  const mustWait = why.notBeforeMs !== undefined && why.notBeforeMs > nowMs;
  const waitForProvider = { ...hold("retry", "its provider"), untilMs: why.notBeforeMs };
  if (purposeOf(why) !== "work") return mustWait ? waitForProvider : startAsIs(job, why);
  const routed = route(job, why, queue);
  if (routed.type !== "start") return routed;
  const moves = routed.lane !== job.policy.lane;
  if (!moves && mustWait) return waitForProvider;
  const handedOn: AttemptReason = {
    cause: "fallback",
    message: [FALLBACK_MESSAGE, why.message?.replace(FALLBACK_MESSAGE, "").trim()].filter(Boolean).join("\n\n"),
  };
  return (
    holdForOtherJobs(job, routed.lane, queue) ?? {
      ...routed,
      why: moves && job.routing.tried.length > 0 ? handedOn : why,
    }
  );
}

function startAsIs({ policy }: Job, why: AttemptReason): Start {
  return { type: "start", why, lane: policy.lane, probes: [], blocks: [] };
}

function holdForOtherJobs(job: Job, lane: Lane, { running, fleetView, nowMs }: QueueState): Hold | null {
  // An agent that a person started by hand takes no slot, and no job waits for it.
  const others = running.filter(({ status }) => status.state === "running" && !isByHand(status));
  const onLane = others.filter((other) => takesSlot(other) && other.policy.lane.name === lane.name);
  if (takesSlot(job) && onLane.length >= lane.concurrency)
    return hold(
      lane === job.policy.lane ? "slot" : "turn",
      `a free slot on lane ${lane.name}, which runs ${lane.concurrency} at a time`,
    );
  const forOtherWorker = fleetView && holdForOtherWorker(job, lane, fleetView, onLane, nowMs);
  if (forOtherWorker) return forOtherWorker;
  const beside = others.filter((other) => onSameMachine(job, other));
  const holder = beside.find(
    ({ session }) => session && session.name === job.session?.name && session.socket === job.session.socket,
  );
  if (holder) return hold("turn", `job ${holder.id}, which has tmux session ${job.session?.name}`);
  const ofSameSchedule = others.find(({ schedule }) => schedule !== null && schedule === job.schedule);
  if (ofSameSchedule) return hold("turn", `job ${ofSameSchedule.id}, of the same schedule`);
  // A child that waited for its ancestor, which waits for the child, would never start.
  const writer = beside.find(
    (other) => !job.ancestors.includes(other.id) && scopesOverlap(scopeOf(job), scopeOf(other)),
  );
  return writer ? hold("turn", `job ${writer.id}, which may write the same files`) : null;
}

/** Children, consults and reviews work for a job that already has a slot. */
function takesSlot({ ancestors, status }: Job): boolean {
  return ancestors.length === 0 && !(status.state === "running" && purposeOf(status) !== "work");
}

function scopeOf({ workspace, policy }: Job): WriteScope {
  const { write, artifacts = [] } = policy.role;
  const inside = artifacts.flatMap((path) => below(workspace, path) ?? []);
  return { workspace, write: write && [...write, ...inside.flatMap((path) => [path, `${path}/**`])] };
}

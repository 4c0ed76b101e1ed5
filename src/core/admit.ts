import type { Amounts } from "./budget.ts";
import { formatReading, usedUp } from "./budget.ts";
import type { Job, JobState, Turn } from "./job.ts";
import { hasEnded } from "./job.ts";
import type { Spend } from "./spend.ts";
import type { WriteScope } from "./write-scope.ts";
import { scopesOverlap } from "./write-scope.ts";

export interface Hold {
  type: "hold";
  /** Completes "It waits for …". */
  waitsFor: string;
  /** `person` is a wait that only a person can end, and `slot` one that all of the lane's own jobs share. */
  on: "time" | "job" | "person" | "workspace" | "slot" | "session";
}

/** `state` is what becomes of a job that was already in the queue. */
export interface Refusal {
  type: "refuse";
  reason: string;
  state: "failed" | "cancelled";
}

export type Admission = { type: "start"; turn: Turn } | Hold | Refusal;

/** The other jobs, as far as they bear on one that wants to start. */
export interface Traffic {
  nowMs: number;
  running: readonly Job[];
  /** The job that it follows. `stuck` is that one or an earlier link, if it waits for a person. */
  predecessor: { id: string; state: JobState; stuck: string | null } | null;
}

export interface Surroundings extends Traffic {
  spend: Spend;
  /** The job's own, within what its ancestors have left. */
  limits: Amounts;
  sandboxProblem: string | null;
  /** Why its tmux session cannot take it. Null if it can, or the job has none. */
  session: Hold | Refusal | null;
}

/** May this job start an attempt? Every launch, first or not, comes through here. */
export function admit(job: Job, around: Surroundings): Admission {
  if (job.status.state !== "queued") return refusal(`Job ${job.id} is ${job.status.state}.`);
  const { turn } = job.status;
  // The person has already started it.
  if (turn.cause === "by_hand") return { type: "start", turn };
  const { predecessor, session } = around;
  if (job.policy.sandbox === "require" && around.sandboxProblem)
    return refusal(`The job requires a sandbox, but ${around.sandboxProblem}. Change that, or use --sandbox auto.`);
  if (predecessor && predecessor.state !== "done" && hasEnded(predecessor.state)) {
    const reason = `It follows job ${predecessor.id}, which ${predecessor.state === "failed" ? "" : "was "}${predecessor.state}. Resume that job, and then this one.`;
    return { ...refusal(reason), state: "cancelled" };
  }
  const spent = usedUp(around.limits, around.spend);
  if (spent.length > 0) {
    const flags = spent.map(({ meter }) => `--${meter}`).join(" and ");
    return refusal(`Job ${job.id} has used ${spent.map(formatReading).join(" and ")}. Give it more with ${flags}.`);
  }
  return holdFor(job, turn, around) ?? session ?? { type: "start", turn };
}

/** The part of `admit` that other jobs and the clock decide. It is cheap enough to ask of a whole queue. */
export function holdFor(job: Job, turn: Turn, { nowMs, running, predecessor }: Traffic): Hold | null {
  if (predecessor?.stuck) return hold("person", `a person's decision on job ${predecessor.stuck}, which it follows`);
  if (predecessor && !hasEnded(predecessor.state)) return hold("job", `job ${predecessor.id}, which it follows`);
  if (turn.notBeforeMs !== undefined && turn.notBeforeMs > nowMs) return hold("time", "its provider");
  if (turn.cause === "consult") return null;
  // A person's own agent is one of their own hands: it takes no turn, and nobody waits for it.
  const others = running.filter(({ status }) => status.state === "running" && status.cause !== "by_hand");
  const { lane } = job.policy;
  if (
    takesSlot(job) &&
    others.filter((other) => takesSlot(other) && other.policy.lane.name === lane.name).length >= lane.concurrency
  )
    return hold("slot", `a free slot on lane ${lane.name}, which runs ${lane.concurrency} at a time`);
  const tenant = others.find(
    ({ session }) => session && session.name === job.session?.name && session.socket === job.session.socket,
  );
  if (tenant) return hold("workspace", `job ${tenant.id}, which has tmux session ${job.session?.name}`);
  // A child that waited for its ancestor, which waits for the child, would never start.
  const writer = others.find(
    (other) => !job.ancestors.includes(other.id) && scopesOverlap(scopeOf(job), scopeOf(other)),
  );
  return writer ? hold("workspace", `job ${writer.id}, which may write the same files`) : null;
}

/** Children and consults work for a job that already has a slot. */
function takesSlot({ ancestors, status }: Job): boolean {
  return ancestors.length === 0 && !(status.state === "running" && status.cause === "consult");
}

function scopeOf({ workspace, policy }: Job): WriteScope {
  return { workspace, write: policy.role.write };
}

export function hold(on: Hold["on"], waitsFor: string): Hold {
  return { type: "hold", on, waitsFor };
}

export function refusal(reason: string): Refusal {
  return { type: "refuse", reason, state: "failed" };
}

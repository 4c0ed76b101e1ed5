import { type Admission, type Hold, hold, type Refusal, refusal, type Start } from "./admission.ts";
import { type Amounts, formatReading, usedUp } from "./budget.ts";
import { type Crew, onSameMachine, staffing } from "./fleet.ts";
import { hasEnded, type Job, type JobState, type Turn } from "./job.ts";
import { unfitness } from "./lanes/fitness.ts";
import { type Health, route } from "./lanes/route.ts";
import { FALLBACK_MESSAGE } from "./messages.ts";
import { below } from "./paths.ts";
import type { Lane } from "./policy.ts";
import type { Spend } from "./spend.ts";
import { scopesOverlap, type WriteScope } from "./write-scope.ts";

/** The other jobs and the lanes, as far as they bear on one that wants to start. */
export interface Traffic extends Health {
  running: readonly Job[];
  /** Only when a worker of a fleet asks. */
  crew?: Crew | undefined;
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
  if (turn.cause === "by_hand") return startAsIs(job, turn);
  const unfit = unfitness(job.policy.lane, job.policy);
  if (unfit) return refusal(unfit);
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
  const admission = inTraffic(job, turn, around);
  return (admission.type === "start" && session) || admission;
}

/** The part of `admit` that other jobs, breakers and the clock decide. It is cheap enough to ask of a whole queue. */
export function inTraffic(job: Job, turn: Turn, traffic: Traffic): Admission {
  const { nowMs, predecessor } = traffic;
  if (predecessor?.stuck) return hold("person", `a person's decision on job ${predecessor.stuck}, which it follows`);
  if (predecessor && !hasEnded(predecessor.state)) return hold("job", `job ${predecessor.id}, which it follows`);
  if (turn.cause === "consult") return startAsIs(job, turn);
  const routed = route(job, turn, traffic);
  if (routed.type !== "start") return routed;
  const moves = routed.lane !== job.policy.lane;
  if (!moves && turn.notBeforeMs !== undefined && turn.notBeforeMs > nowMs)
    return { ...hold("retry", "its provider"), untilMs: turn.notBeforeMs };
  const handedOn: Turn = {
    cause: "fallback",
    message: [FALLBACK_MESSAGE, turn.message?.replace(FALLBACK_MESSAGE, "").trim()].filter(Boolean).join("\n\n"),
  };
  return (
    crowding(job, routed.lane, traffic) ?? {
      ...routed,
      turn: moves && job.routing.tried.length > 0 ? handedOn : turn,
    }
  );
}

function startAsIs({ policy }: Job, turn: Turn): Start {
  return { type: "start", turn, lane: policy.lane, probes: [], blocks: [] };
}

function crowding(job: Job, lane: Lane, { running, crew, nowMs }: Traffic): Hold | null {
  // A person's own agent is one of their own hands: it takes no turn, and nobody waits for it.
  const others = running.filter(({ status }) => status.state === "running" && status.cause !== "by_hand");
  const onLane = others.filter((other) => takesSlot(other) && other.policy.lane.name === lane.name);
  if (takesSlot(job) && onLane.length >= lane.concurrency)
    return hold(
      lane === job.policy.lane ? "slot" : "turn",
      `a free slot on lane ${lane.name}, which runs ${lane.concurrency} at a time`,
    );
  const understaffed = crew && staffing(job, lane, crew, onLane, nowMs);
  if (understaffed) return understaffed;
  const beside = others.filter((other) => onSameMachine(job, other));
  const tenant = beside.find(
    ({ session }) => session && session.name === job.session?.name && session.socket === job.session.socket,
  );
  if (tenant) return hold("turn", `job ${tenant.id}, which has tmux session ${job.session?.name}`);
  const twin = others.find(({ schedule }) => schedule !== null && schedule === job.schedule);
  if (twin) return hold("turn", `job ${twin.id}, of the same schedule`);
  // A child that waited for its ancestor, which waits for the child, would never start.
  const writer = beside.find(
    (other) => !job.ancestors.includes(other.id) && scopesOverlap(scopeOf(job), scopeOf(other)),
  );
  return writer ? hold("turn", `job ${writer.id}, which may write the same files`) : null;
}

/** Children and consults work for a job that already has a slot. */
function takesSlot({ ancestors, status }: Job): boolean {
  return ancestors.length === 0 && !(status.state === "running" && status.cause === "consult");
}

function scopeOf({ workspace, policy }: Job): WriteScope {
  const { write, artifacts = [] } = policy.role;
  const inside = artifacts.flatMap((path) => below(workspace, path) ?? []);
  return { workspace, write: write && [...write, ...inside.flatMap((path) => [path, `${path}/**`])] };
}

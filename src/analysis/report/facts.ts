import type { Approval } from "../../core/approval.ts";
import { describeEnding, type Ending, type JobState, reasonOf } from "../../core/job.ts";
import { isByHand, isWork } from "../../core/run-mode.ts";
import { budgetedTokens, knownCostUsd, knownTokens } from "../../core/spend.ts";
import { oneLine } from "../../core/text.ts";
import type { JobHistory, Refused } from "../../store/report.ts";
import { type FrozenPolicy, frozenPolicy } from "./settings.ts";

const MAX_REASON_CHARS = 300;

export type JobOutcome = "done" | "failed" | "dropped" | "cancelled" | "open";

export const OUTCOMES: Record<JobState, JobOutcome> = {
  queued: "open",
  running: "open",
  waiting: "open",
  blocked: "failed",
  failed: "failed",
  done: "done",
  dropped: "dropped",
  cancelled: "cancelled",
};

/** A lower bound, unless it `isWhole`. */
export interface Amount {
  amount: number;
  isWhole: boolean;
}

/** The little that a report keeps of a job, so that a long period fits in memory. */
export interface JobFacts {
  id: string;
  ordinal: number;
  parent: string | null;
  atMs: number;
  lane: string;
  title: string;
  family: string;
  schedule: string | null;
  byHand: boolean;
  outcome: JobOutcome;
  /** One for each lane that it failed on and left, and one for its last lane if it failed for good. */
  failures: { job: string; lane: string; cause: string; reason: string }[];
  exhaustedRetries: boolean;
  tokens: Amount;
  cost: Amount;
  waits: { ms: number; answered: boolean }[];
  refusals: Pick<Refused, "lane" | "action">[];
  policy: FrozenPolicy | null;
}

export function factsOf(history: JobHistory, nowMs: number): JobFacts {
  const { job, ordinal, attempts, spend, approvals, refusals } = history;
  const outcome = OUTCOMES[job.status.state];
  const byHand = attempts[0] !== undefined && isByHand(attempts[0].why);
  const neverRan = attempts.length === 0;
  const ending = attempts.findLast(isWork)?.end?.ending;
  const reason = reasonOf(job.status) ?? (ending ? describeEnding(ending) : "");
  const last = { lane: job.policy.lane.name, cause: causeOf(history, ending), reason };
  return {
    id: job.id,
    ordinal,
    parent: job.ancestors[0] ?? null,
    atMs: job.createdAtMs,
    lane: job.policy.lane.name,
    title: job.title,
    family: job.family,
    schedule: job.schedule,
    byHand,
    outcome,
    failures: [...failuresLeft(history), ...(outcome === "failed" ? [last] : [])].map((each) => ({
      ...each,
      job: job.id,
      reason: oneLine(each.reason, MAX_REASON_CHARS),
    })),
    exhaustedRetries: exhaustedRetries(history),
    tokens: { amount: budgetedTokens(spend.tokens), isWhole: neverRan || knownTokens(spend) !== null },
    cost: { amount: spend.costUsd, isWhole: neverRan || knownCostUsd(spend) !== null },
    waits: approvals.flatMap((each) => waitOf(each, job.updatedAtMs, nowMs)),
    refusals: refusals.map(({ lane, action }) => ({ lane, action })),
    policy: byHand ? null : frozenPolicy(history),
  };
}

function failuresLeft({ job, attempts }: JobHistory): { lane: string; cause: string; reason: string }[] {
  const left = attempts.filter((attempt) => attempt.lane !== job.policy.lane.name && isWork(attempt));
  const lastEndings = new Map(left.map(({ lane, end }) => [lane, end?.ending]));
  return [...lastEndings].flatMap(([lane, ending]) =>
    ending?.type === "failed" || ending?.type === "stopped" || ending?.type === "checks_bent"
      ? [{ lane, cause: causeOfEnding(ending), reason: describeEnding(ending) }]
      : [],
  );
}

function causeOf({ job: { status } }: JobHistory, ending: Ending | undefined): string {
  if (status.state === "blocked" && status.signal) return status.signal;
  if (status.state === "failed" && status.code) return status.code;
  return ending ? causeOfEnding(ending) : "not_started";
}

function causeOfEnding(ending: Ending): string {
  if (ending.type === "answered") return "agent_handoff";
  if (ending.type === "stopped") return ending.stop.signal;
  if (ending.type !== "failed") return ending.type;
  if (ending.launch) return "launch";
  const failure = ending.failures.find(({ ofLane }) => ofLane) ?? ending.failures[0];
  return failure?.of === "check" || failure?.of === "script" ? failure.of : (failure?.class ?? "unknown");
}

/** A retry failed through no fault of the lane's, and the job left L1: for a peer, a person, or for good. */
function exhaustedRetries({ job: { status }, attempts }: JobHistory): boolean {
  const gaveUp = status.state === "failed" || (status.state === "blocked" && status.signal === null);
  return attempts.some(({ why, end }, index) => {
    if (why.cause !== "retry" || end?.ending.type !== "failed") return false;
    if (end.ending.launch || end.ending.failures.some(({ ofLane }) => ofLane)) return false;
    const next = attempts[index + 1]?.why.cause;
    return next === undefined ? gaveUp : next === "consult" || next === "resume";
  });
}

/** A request that the job's policy denied was put to nobody. One that is withdrawn waited until its job ended. */
function waitOf({ status, requestedAtMs }: Approval, jobEndedMs: number, nowMs: number): JobFacts["waits"] {
  if ("by" in status && status.by.via === "policy") return [];
  const untilMs = "by" in status ? status.atMs : status.state === "pending" ? nowMs : jobEndedMs;
  return [{ ms: Math.max(0, untilMs - requestedAtMs), answered: "by" in status }];
}

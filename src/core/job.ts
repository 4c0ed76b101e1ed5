import type { Signal, Stop } from "./guard-state.ts";
import type { Handoff } from "./handoff/handoff.ts";
import type { Failure } from "./next-step.ts";
import type { Lane, Policy } from "./policy.ts";
import { BUILT_IN_ROLES, type Role } from "./roles.ts";
import type { ChangeSummary } from "./test-files.ts";
import { listOf } from "./text.ts";

/** Every key in the store includes the project. */
export interface JobKey {
  project: string;
  id: string;
}

/** Why an attempt is made, and what it is told beyond the brief. */
export interface Turn {
  /**
   * `resume` follows a person's decision, and `restart` an attempt that was cut off. `retry` is the ladder's L1,
   * `consult` asks the peer at L2, and `advice` passes on its answer. `wait` follows a provider's fault,
   * and `approval` a decision on a request. `by_hand` is a prompt that a person typed into an agent of their own.
   */
  cause: "start" | "resume" | "restart" | "retry" | "consult" | "advice" | "wait" | "approval" | "by_hand";
  message: string | null;
  notBeforeMs?: number | undefined;
  /** The earlier conversation cannot be carried on. */
  fresh?: boolean;
}

export type JobStatus =
  | { state: "queued"; turn: Turn }
  | { state: "running" }
  /** For approval, with no process left. */
  | { state: "waiting" }
  | { state: "blocked"; signal: Signal | null; handoff: Handoff }
  | { state: "done" }
  | { state: "failed"; reason: string }
  | { state: "cancelled"; reason: string };

export type JobState = JobStatus["state"];

export interface Job extends JobKey {
  status: JobStatus;
  title: string;
  prompt: string;
  workspace: string;
  policy: Policy;
  /** The last thing that the agent said, whether or not it finished. */
  answer: string | null;
  /** What it has changed, as of its last attempt or rollback. Null without snapshots. */
  changes: ChangeSummary | null;
  createdAtMs: number;
  updatedAtMs: number;
}

/** A process id is reused in time, so it names a process only together with its start time. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/** All that is needed to find what an attempt started, even from another Belay process. */
export interface Ownership {
  marker: string;
  root: ProcessIdentity | null;
  /** Then the root is the sandbox, not the agent. */
  sandboxed?: boolean;
}

export interface JobFailure extends Failure {
  of: "agent" | "check" | "script";
  /** The command of the check. */
  check?: string;
  /** A whole sentence. */
  summary: string;
  output: string;
}

export interface CheckResult {
  command: string;
  ok: boolean;
}

export type Ending =
  | { type: "answered" }
  /** With no `failures`, as when the program is missing, there is nothing to try again. */
  | { type: "failed"; reason: string; failures: readonly JobFailure[] }
  /** A check that used to fail passes, and these test files are gone. */
  | { type: "tests_deleted"; check: string; files: readonly string[] }
  | { type: "stopped"; stop: Stop }
  | { type: "cancelled"; reason: string }
  /** A request for approval went unanswered. */
  | { type: "parked" }
  /** Its supervisor died or lost the store. */
  | { type: "lost" };

export interface Attempt {
  /** Counted from 1 within the job. It is also the fencing number: only the newest attempt can commit. */
  number: number;
  /** The number that people see, which leaves out consults. */
  ordinal: number;
  turn: Turn;
  lane: string;
  model: string | null;
  /** The agent's own id for the conversation, by which a later attempt carries it on. */
  conversation: string | null;
  supervisor: ProcessIdentity & { host: string };
  ownership: Ownership;
  leaseExpiresAtMs: number;
  startedAtMs: number;
  /** Who asked to cancel. The attempt's supervisor finds it when it renews the lease. */
  cancelledBy: string | null;
  end: { atMs: number; ending: Ending; checks: readonly CheckResult[]; calls: number; lastCall: string | null } | null;
}

export function describeEnding(ending: Ending): string {
  switch (ending.type) {
    case "answered":
      return "The agent gave its answer.";
    case "stopped":
      return ending.stop.reason;
    case "tests_deleted":
      return `The check \`${ending.check}\` failed before, and passes now that ${listOf(ending.files, 5)} ${ending.files.length > 1 ? "are" : "is"} deleted.`;
    case "parked":
      return "A call needs a person's approval, which has not come.";
    case "lost":
      return "Its supervisor ended before the agent did.";
    default:
      return ending.reason;
  }
}

export function reasonOf(status: JobStatus): string | null {
  if (status.state === "waiting") return describeEnding({ type: "parked" });
  if (status.state === "blocked") return status.handoff.items.map(({ problem }) => problem).join(" ");
  return "reason" in status ? status.reason : null;
}

export function failedWith(failures: readonly JobFailure[]): Ending {
  return { type: "failed", reason: failures.map(({ summary }) => summary).join(" "), failures };
}

export function laneFor(policy: Policy, { cause }: Turn): Lane {
  return (cause === "consult" && policy.peer) || policy.lane;
}

/** A peer only reads, whatever the job's role. */
export function roleFor(policy: Policy, { cause }: Turn): Role {
  return cause === "consult" ? BUILT_IN_ROLES.reviewer : policy.role;
}

import type { Signal, Stop } from "./guard-state.ts";
import type { Handoff } from "./handoff/handoff.ts";
import type { Policy } from "./policy.ts";

/** Every key in the store includes the project. */
export interface JobKey {
  project: string;
  id: string;
}

export type JobStatus =
  /** `message` is what the next attempt is told, beyond the brief. */
  | { state: "queued"; message: string | null }
  | { state: "running" }
  | { state: "blocked"; signal: Signal | null; handoff: Handoff }
  | { state: "done" }
  | { state: "failed"; reason: string }
  | { state: "cancelled"; reason: string };

export type JobState = JobStatus["state"];

export interface Job extends JobKey {
  status: JobStatus;
  role: string;
  title: string;
  prompt: string;
  workspace: string;
  policy: Policy;
  /** The last thing that the agent said, whether or not it finished. */
  answer: string | null;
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
}

export type Ending =
  | { type: "answered" }
  | { type: "failed"; reason: string }
  | { type: "stopped"; stop: Stop }
  | { type: "cancelled"; reason: string }
  /** Its supervisor died or lost the store. */
  | { type: "lost" };

export interface Attempt {
  /** Counted from 1 within the job. It is also the fencing number: only the newest attempt can commit. */
  number: number;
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
  end: { atMs: number; ending: Ending; calls: number; lastCall: string | null } | null;
}

export const LEASE_MS = 30_000;

export function describeEnding(ending: Ending): string {
  switch (ending.type) {
    case "answered":
      return "The agent gave its answer.";
    case "stopped":
      return ending.stop.reason;
    case "lost":
      return "Its supervisor ended before the agent did.";
    default:
      return ending.reason;
  }
}

export function reasonOf(status: JobStatus): string | null {
  if (status.state === "blocked") return status.handoff.items.map(({ problem }) => problem).join(" ");
  return "reason" in status ? status.reason : null;
}

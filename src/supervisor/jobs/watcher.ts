import type { Hold } from "../../core/admission.ts";
import type { Decision } from "../../core/approval.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import type { Budget } from "../../core/budget.ts";
import type { JobState } from "../../core/job.ts";
import type { Spend } from "../../core/spend.ts";
import type { ApprovalRecord } from "../approvals/list.ts";
import type { JobRecord } from "./record.ts";

/** Whoever follows jobs as they run. It is told only what has been committed. */
export interface Watcher {
  /** The job that the command is about. Any others are its descendants. */
  follow(id: string): void;
  entries(entries: readonly AuditEntry[]): void;
  spend(id: string, spend: Spend, budget: Budget): void;
  /** A queued job has something new to wait for. */
  held(id: string, hold: Hold): void;
  /** A job has stopped running in this process. */
  left(record: JobRecord): void;
  repaired(repair: Repair): void;
  /** Something went wrong that does not change the job. */
  trouble(text: string): void;
}

/** What a door passes to a use case that runs agents. Aborting `signal` cancels the jobs. */
export interface Foreground {
  watcher: Watcher;
  signal: AbortSignal;
  /** Leave a job in the queue, and return, if it is held for a breaker or a daily cap. */
  noWait?: boolean | undefined;
  /** Start nothing more, except what a running job waits for. */
  leaving?: AbortSignal | undefined;
  /** Stop the agents now, and leave their jobs for another process to take up. */
  interrupt?: AbortSignal | undefined;
  /** Puts a request to the person at the command's own terminal, until the signal withdraws it. */
  ask?: ((request: ApprovalRecord, signal: AbortSignal) => Promise<Decision | null>) | undefined;
}

/** What became of a job whose supervisor was gone. */
export interface Repair {
  id: string;
  stopped_processes: number;
  state: JobState;
}

import type { Hold } from "../../core/admission.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import type { Budget } from "../../core/budget.ts";
import type { JobState } from "../../core/job.ts";
import type { Spend } from "../../core/spend.ts";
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

const nothing = (): void => {};

/** For a caller that shows no progress. */
export const SILENT: Watcher = {
  follow: nothing,
  entries: nothing,
  spend: nothing,
  held: nothing,
  left: nothing,
  repaired: nothing,
  trouble: nothing,
};

/** What became of a job whose supervisor was gone. */
export interface Repair {
  id: string;
  stopped_processes: number;
  state: JobState;
}

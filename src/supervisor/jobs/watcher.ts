import type { Decision } from "../../core/approval.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import type { Budget } from "../../core/budget.ts";
import type { Spend } from "../../core/spend.ts";
import type { ApprovalRecord } from "../approvals/list.ts";

/** Whoever follows a job as it runs. It is told only what has been committed. */
export interface Watcher {
  entries(entries: readonly AuditEntry[]): void;
  spend(spend: Spend, budget: Budget): void;
  /** Something went wrong that does not change the job. */
  trouble(text: string): void;
}

/** What a door passes to a use case that runs an agent. Aborting the signal cancels the job. */
export interface Foreground {
  watcher: Watcher;
  signal: AbortSignal;
  /** Puts a request to the person at the command's own terminal, until the signal withdraws it. */
  ask?: ((request: ApprovalRecord, signal: AbortSignal) => Promise<Decision | null>) | undefined;
}

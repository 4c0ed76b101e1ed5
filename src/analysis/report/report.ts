// The value that the terminal, the page and `--json` all show. Scripts rely on these fields: add, but never change one.

import type { Skipped } from "../history/read.ts";

/** From 0 to 1. Null where no job is behind it. */
export type Rate = number | null;

export interface Outcomes {
  jobs: number;
  done: number;
  /** Blocked jobs too. */
  failed: number;
  dropped: number;
  cancelled: number;
  open: number;
  /** Of the jobs that are done or failed. */
  failure_rate: Rate;
  /** Of the jobs that are no longer open. */
  completion: Rate;
}

/** An amount is a lower bound while some job's is unknown, and null if nothing is known. */
export interface Spent {
  tokens: number | null;
  cost_usd: number | null;
  jobs_without_tokens: number;
  jobs_without_cost: number;
}

/** What only Belay's own records can say. */
export interface Supervision {
  trips: number;
  refusals: { held: number; dropped: number; rerouted: number; observed: number };
  spend: Spent;
  scheduled: { due: number; delivered: number };
  approvals: { asked: number; unanswered: number; median_wait_s: number | null; longest_wait_s: number | null };
}

/** The jobs submitted from this time until the next point's. */
export interface Point extends Pick<Outcomes, "jobs" | "done" | "failed" | "failure_rate"> {
  from: string;
}

export interface Figures extends Outcomes, Supervision {
  timeline: Point[];
}

export interface Cause {
  cause: string;
  jobs: number;
  /** The latest such job, and the reason that it gave. */
  job: string;
  reason: string;
}

export interface Streak {
  title: string;
  failures: number;
  from: string;
  to: string;
  /** No success has followed it. */
  ongoing: boolean;
}

export interface LaneReport extends Figures {
  lane: string;
  causes: Cause[];
  streaks: Streak[];
}

export interface PolicyChange {
  lane: string;
  /** When the first job was submitted under it. */
  at: string;
  settings: { name: string; from: string; to: string }[];
}

export type Baseline = Pick<Outcomes, "jobs" | "failure_rate" | "completion"> & Partial<Supervision>;

export interface Comparison {
  against: "previous" | "export";
  from: string;
  to: string;
  total: Baseline;
  lanes: (Baseline & { lane: string })[];
  policy_changes: PolicyChange[];
  /** The rows of an export that could not be read. Null against the period before. */
  skipped: Skipped | null;
}

export interface Warning {
  kind: "completion_fell" | "unclear_task";
  /** Null for the project as a whole. */
  lane: string | null;
  text: string;
}

export interface Report {
  project: string;
  from: string;
  to: string;
  warnings: Warning[];
  total: Figures;
  /** The busiest first. */
  lanes: LaneReport[];
  by_hand: { tasks: number; spend: Spent };
  comparison: Comparison | null;
  /** Only in a report on all projects. */
  projects?: Report[];
}

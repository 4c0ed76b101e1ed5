import type { AttemptReason } from "./job.ts";
import type { LaneBreaker } from "./lanes/breakers.ts";
import type { Block } from "./lanes/routing.ts";
import type { Lane } from "./policy.ts";

/** What `admit` can answer. */
export type Admission = Start | Hold | Refusal;

export interface Start {
  type: "start";
  why: AttemptReason;
  lane: Lane;
  /** The breakers that this job will probe. They are stored only if the job starts. */
  probes: LaneBreaker[];
  blocks: Block[];
}

export interface Hold {
  type: "hold";
  /** Completes "It waits for …". */
  waitsFor: string;
  /**
   * What kind of thing it waits for. Only a person can end a `person` hold. `slot` means that the job's own lane is
   * full, and `turn` that some other job is in the way. `share` and `host` mean that another worker of the fleet should
   * take the job.
   */
  on: "retry" | "lane" | "job" | "person" | "turn" | "slot" | "share" | "host" | "session";
  /** A tmux session is waiting for somebody to press a key. */
  forKeys?: true;
  untilMs?: number;
  blocks?: readonly Block[];
}

/** `state` is what becomes of a job that was already in the queue. */
export interface Refusal {
  type: "refuse";
  reason: string;
  state: "failed" | "cancelled" | "dropped";
  blocks?: readonly Block[];
}

export function hold(on: Hold["on"], waitsFor: string): Hold {
  return { type: "hold", on, waitsFor };
}

export function refusal(reason: string): Refusal {
  return { type: "refuse", reason, state: "failed" };
}

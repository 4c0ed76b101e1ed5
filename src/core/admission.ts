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
  /** With this job as their holder. They are stored together, and only if it starts. */
  probes: LaneBreaker[];
  blocks: Block[];
}

export interface Hold {
  type: "hold";
  /** Completes "It waits for …". */
  waitsFor: string;
  /** `person` is a wait that only a person can end, and `slot` one that all of the lane's own jobs share. `share` and `host` hold for one worker of a fleet. */
  on: "retry" | "lane" | "job" | "person" | "turn" | "slot" | "share" | "host" | "session";
  /** Somebody must press a key in a session, and may be about to. */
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

import type { Meter } from "./budget.ts";
import { type LoopState, NO_LOOP } from "./loops/detect.ts";
import { NO_SPEND, type Spend } from "./spend.ts";

export type Signal = Meter | "loop" | "exploration" | "fan_out";

export interface Stop {
  signal: Signal;
  /** A whole sentence. */
  reason: string;
  /** The start of the output that the agent kept getting. */
  output?: string;
}

/** Shared by the job's whole tree of subagents, and kept from one attempt to the next. */
export interface JobGuard {
  spend: Spend;
  spawned: number;
  /** The keys of the notices that the user has already been given. */
  noticed: readonly string[];
  attempt: {
    /** Once set, it stays. Agents carry on past a single refusal, so every later event gets the same answer. */
    stop: Stop | null;
    /** The agent has exited, so nothing that it spent can stop it any more. */
    ended: boolean;
    /** How much of the coming time is a wait for the provider, and will not be charged. */
    excusedMs: number;
    calls: number;
    lastCall: string | null;
    liveTasks: readonly string[];
  };
}

/** The counters of the main thread, or of one subagent. */
export interface ThreadGuard {
  loop: LoopState;
  warnedOf: readonly Meter[];
  /** A spawn was refused, and the thread has not yet seen the answer. */
  spawnRefused: boolean;
  refusedSpawnRounds: number;
}

export interface GuardState {
  job: JobGuard;
  thread: ThreadGuard;
}

export const NEW_JOB_GUARD: JobGuard = {
  spend: NO_SPEND,
  spawned: 0,
  noticed: [],
  attempt: { stop: null, ended: false, excusedMs: 0, calls: 0, lastCall: null, liveTasks: [] },
};

export const NEW_THREAD_GUARD: ThreadGuard = {
  loop: NO_LOOP,
  warnedOf: [],
  spawnRefused: false,
  refusedSpawnRounds: 0,
};

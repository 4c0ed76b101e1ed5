import type { AttemptReason } from "../../core/job.ts";
import type { LaneExclusion, LaneOutcome } from "../../core/lanes/routing.ts";
import type { Lane } from "../../core/policy.ts";

/** A history, as a simulation takes it from any source. */
export interface Past {
  count: number;
  /** In the order in which they first asked to start. */
  jobs: Iterable<RecordedJob>;
  resets: readonly { context: string; atMs: number }[];
  /** Its last moment, at which the simulated clock stops. */
  endMs: number;
}

export interface RecordedJob {
  id: string;
  /** The lane that it asked for. */
  lane: string;
  title: string;
  family: string;
  starts: readonly [StartRequest, ...StartRequest[]];
  /** Set only for a history from Belay's own store, not from an export. */
  own?: {
    role: string;
    needs: readonly string[];
    schedule: string | null;
    ancestors: readonly string[];
    /** It may take no fallback. */
    pinned: boolean;
    /** The program that was given after `--`, in place of a lane. */
    program: { program: NonNullable<Lane["command"]>; cwd: string } | null;
    spent: { tokens: number; cost: number };
  };
}

/** One time that a job asked to start. */
export interface StartRequest {
  askedAtMs: number;
  why: AttemptReason;
  /** A person took the job up again, and may have named another lane. */
  resumed?: { lane: string | null } | undefined;
  /** When the hold that it really met was to end. */
  heldUntilMs?: number | undefined;
  /** Null if it was not launched, or nothing is known of how that went. */
  run: Run | null;
}

export interface Run {
  lane: string;
  startMs: number;
  /** Infinity while it runs. */
  endMs: number;
  laneOutcome: LaneOutcome | null;
  /** Why the job then stayed off that lane. */
  excluded?: LaneExclusion | undefined;
}

export const FIRST_ATTEMPT: AttemptReason = { cause: "start", message: null };

export function hasFailed(run: Run | null | undefined): boolean {
  return !!run?.laneOutcome && "text" in run.laneOutcome;
}

export function hasSucceeded(run: Run | null | undefined): boolean {
  return run?.laneOutcome?.type === "success";
}

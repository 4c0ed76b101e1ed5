import type { Breaker, BreakerSettings } from "../breaker.ts";
import type { Lane } from "../policy.ts";
import type { BreakerKind, LaneBreakerSettings } from "./settings.ts";

/** An open breaker is forgotten if no job has probed it for this long after its cooldown. */
export const FORGET_MS = 86_400_000;

export interface LaneFailure {
  family: string;
  atMs: number;
  /** It is among the failures that the breaker holds against its threshold. */
  counted: boolean;
  /** A success has followed, so it counts only while it is within the window. */
  forgiven?: true;
}

export interface LaneBreaker {
  context: string;
  kind: BreakerKind;
  /** The lane of its last failure. */
  lane: string;
  breaker: Breaker;
  settings: BreakerSettings;
  lastError: string;
  /** For a signature breaker, its failures. For an infra breaker, the jobs that lacked their evidence. */
  marks: readonly LaneFailure[];
}

/**
 * The contexts (names) of the breakers for one lane and title family. Signature breakers are found by their `marks`
 * instead.
 */
export function contextsOf(lane: Lane, family: string): Record<Exclude<BreakerKind, "signature">, string> {
  // Programs given after `--` have nothing in common but the name of their lane.
  const name = lane.cwd === null ? lane.name : `${lane.name} ${lane.command?.[0]}`;
  const account = lane.account ?? name;
  return {
    infra: `infra:${name}`,
    evidence: `evidence:${name}:${family}`,
    quota: `quota:${account}`,
    login: `login:${account}`,
  };
}

/** Quota and login have no settings of their own, and follow infra's. */
export function modeOf(lane: Lane, kind: BreakerKind): LaneBreakerSettings["mode"] {
  return lane.breakers[kind === "quota" || kind === "login" ? "infra" : kind].mode;
}

/** The time until which a breaker can turn jobs away. Null if it is closed. */
export function relevantUntil({ kind, breaker }: LaneBreaker): number | null {
  if (breaker.state === "closed") return null;
  return kind === "login" || breaker.state === "half_open" ? Number.MAX_SAFE_INTEGER : breaker.untilMs + FORGET_MS;
}

/** Of the breakers that a job on `lane` has changed, those that were closed and now turn jobs away. */
export function newlyTripped(
  changed: readonly LaneBreaker[],
  tripped: readonly LaneBreaker[],
  lane: Lane,
): LaneBreaker[] {
  return changed.filter(
    ({ kind, context, breaker }) =>
      breaker.state === "open" && !tripped.some((each) => each.context === context) && modeOf(lane, kind) === "enforce",
  );
}

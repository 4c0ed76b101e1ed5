import type { Breaker, BreakerSettings } from "../breaker.ts";
import type { Lane } from "../policy.ts";
import type { BreakerKind, LaneBreakerSettings } from "./settings.ts";

/** A breaker that has offered its probe for this long, with no taker, has nothing more to say. */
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
  /** A signature's failures, or the evidence gaps that an infra breaker has heard of. */
  marks: readonly LaneFailure[];
}

/** The names under which a lane's breakers stand for one title family. A signature's is found by its marks. */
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

/** The time up to which it has a say. Null for a closed one. */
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

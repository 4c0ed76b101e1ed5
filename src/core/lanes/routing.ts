import type { BreakerKind } from "./settings.ts";

/** Why a job stays off a lane: until a time, until that lane's quota or login is back, or for good. */
export type LaneExclusion = number | "quota" | "login" | "never";

/** What a job has been through on its lanes. */
export interface Routing {
  /** The lanes on which it has been launched. */
  tried: readonly string[];
  excluded: Readonly<Record<string, LaneExclusion>>;
  /** The breakers that have counted it. */
  counted: readonly string[];
}

export const NO_ROUTING: Routing = { tried: [], excluded: {}, counted: [] };

/**
 * One reason why a lane turned a job away. With `observed`, the breaker is in `observe` mode and let the job through.
 */
export interface Block {
  kind: BreakerKind;
  lane: string;
  /** The breaker's context. Null if no breaker is involved, and only this job avoids the lane. */
  context: string | null;
  /** Null if no time ends it. */
  untilMs: number | null;
  observed: boolean;
}

/**
 * What a job's end says about its lane. `infra` is a fault of the lane, `gap` is missing evidence, and `other` is a
 * failure of the task itself. `void` counts as neither success nor failure.
 */
export type LaneOutcome =
  | { type: "success" | "void" }
  | { type: "infra" | "gap" | "other" | "login"; text: string }
  /** `resetMs` is the wait that the provider stated. `backoffMs` is the first wait if it stated none. */
  | { type: "quota"; text: string; resetMs: number | null; backoffMs: number };

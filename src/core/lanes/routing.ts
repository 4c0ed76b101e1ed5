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

/** One reason for which a lane turned a job away, or would have if it were not only observing. */
export interface Block {
  kind: BreakerKind;
  lane: string;
  /** Null where the lane failed only this job. */
  context: string | null;
  /** Null if no time ends it. */
  untilMs: number | null;
  observed: boolean;
}

/** What a job's outcome says about its lane. `other` is a failure that says nothing of it, and `void` is no outcome. */
export type LaneOutcome =
  | { type: "success" | "void" }
  | { type: "infra" | "gap" | "other" | "login"; text: string }
  /** `resetMs` is the stated wait, and `backoffMs` the first one where none is stated. */
  | { type: "quota"; text: string; resetMs: number | null; backoffMs: number };

import type { Judgement } from "./risk/judge.ts";

/** What a call would do, and what the role and the rules say to that. */
export type Ruling = Pick<Judgement, "grade" | "verdict" | "reason">;

/** What an allowed call is to use in place of its own `command`, or of the `path` that it writes. */
export interface Replacement {
  command?: string;
  path?: string;
}

export type GuardResponse =
  | ({ verdict: "allow"; warning?: string } & Replacement)
  | { verdict: "deny"; reason: string }
  /** A denial that also ends the attempt. */
  | { verdict: "stop"; reason: string };

/** One answer for several events: the strictest, with every warning kept. */
export function combineResponses(responses: readonly GuardResponse[]): GuardResponse {
  const stop = responses.find(({ verdict }) => verdict === "stop");
  if (stop) return stop;
  const warnings = responses.flatMap((each) => (each.verdict === "allow" && each.warning ? [each.warning] : []));
  const denial = responses.find((each) => each.verdict === "deny");
  if (denial) return { verdict: "deny", reason: [denial.reason, ...warnings].join("\n") };
  const allowed: GuardResponse = Object.assign({ verdict: "allow" }, ...responses);
  return { ...allowed, ...(warnings.length > 0 && { warning: warnings.join("\n") }) };
}

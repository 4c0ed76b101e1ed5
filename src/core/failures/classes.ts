export const FAILURE_CLASSES = [
  "timeout",
  "rate_limit",
  "tool_error",
  "parse_error",
  "retrieval_empty",
  "malformed_output",
  "db_error",
  "permission",
  "auth",
  "overloaded",
  "quota_exhausted",
  "context_overflow",
  "unknown",
] as const;

export type FailureClass = (typeof FAILURE_CLASSES)[number];

/** Any one of the patterns is evidence for the class. In a list of rules, the earlier rule wins. */
export interface Rule {
  class: FailureClass;
  patterns: readonly RegExp[];
}

export function matchesAny(patterns: readonly RegExp[], text: string): boolean {
  return patterns.some((pattern) => pattern.test(text));
}

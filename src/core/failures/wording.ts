import { type FailureClass, matchesAny, type Rule } from "./classes.ts";
import {
  DB_ERROR,
  MALFORMED_OUTPUT,
  PARSE_ERROR,
  PERMISSION,
  RETRIEVAL_EMPTY,
  TIMEOUT,
  TOOL_ERROR,
} from "./phrases/local.ts";
import {
  AUTH,
  CONTEXT_OVERFLOW,
  LONG_WINDOW,
  OVERLOADED,
  QUOTA_EXHAUSTED,
  RATE_LIMIT,
  SHORT_WINDOW,
  UNREACHABLE,
} from "./phrases/provider.ts";
import type { Source } from "./source.ts";
import type { Message } from "./text.ts";

/** A cause precedes the symptoms that may be reported with it. */
const RULES: readonly Rule[] = [
  { class: "quota_exhausted", patterns: QUOTA_EXHAUSTED },
  { class: "overloaded", patterns: OVERLOADED },
  // Before overflow: "too many tokens" is also how a limit per minute is worded.
  { class: "rate_limit", patterns: RATE_LIMIT },
  { class: "context_overflow", patterns: CONTEXT_OVERFLOW },
  { class: "auth", patterns: AUTH },
  // Before the database: only a human can grant a missing privilege.
  { class: "permission", patterns: PERMISSION },
  // Before timeouts and parsing: lock timeouts and bad SQL are the database's.
  { class: "db_error", patterns: DB_ERROR },
  // Before parsing: a model's bad output is often reported with the parser's complaint about it.
  { class: "malformed_output", patterns: MALFORMED_OUTPUT },
  { class: "timeout", patterns: TIMEOUT },
  { class: "parse_error", patterns: PARSE_ERROR },
  { class: "retrieval_empty", patterns: RETRIEVAL_EMPTY },
  { class: "tool_error", patterns: TOOL_ERROR },
];

/** A broken connection says something about the provider only when it is known to be the provider's. */
const PROVIDER_RULES: readonly Rule[] = [...RULES, { class: "overloaded", patterns: UNREACHABLE }];

/** The last resort. A topic is weak evidence, so it counts only in a text that reports a failure. */
const TOPICS: readonly Rule[] = [
  { class: "rate_limit", patterns: [/(?<!-)\brate[ -]limit(?:s|ing)?\b(?!-)/i] },
  { class: "quota_exhausted", patterns: [/\b(?:quota|usage limits?|credits|billing)\b/i] },
  { class: "overloaded", patterns: [/\b(?:overloaded|capacity)\b/i] },
  { class: "context_overflow", patterns: [/\bcontext (?:window|length)\b/i] },
  { class: "auth", patterns: [/\b(?:api key|authentication|oauth|credentials)\b/i] },
  { class: "permission", patterns: [/\b(?:forbidden|permissions?|privileges?)\b/i] },
  { class: "db_error", patterns: [/\b(?:database|sql|sqlite|postgres(?:ql)?|mysql|mongodb|redis)\b/i] },
  { class: "timeout", patterns: [/(?<!-)\btimeout\b/i] },
  { class: "parse_error", patterns: [/\b(?:json|yaml|toml|xml|csv|parsing)\b/i] },
];
const REPORTS_FAILURE = /(?:error|exception)\b|\b(?:fail(?:ed|ure)|fatal|exceed(?:s|ed)|unable|cannot|could not)\b/i;

/** Every class that the wording supports, the likeliest first. */
export function classesOfWording({ prose, flat }: Message, source: Source | undefined): FailureClass[] {
  const rules = source === "provider" ? PROVIDER_RULES : RULES;
  return rules.filter((rule) => matchesAny(rule.patterns, prose)).map((rule) => byWindow(rule.class, flat));
}

export function classOfTopic({ prose, flat }: Message): FailureClass {
  const topic = REPORTS_FAILURE.test(prose) && TOPICS.find((rule) => matchesAny(rule.patterns, prose));
  return topic ? byWindow(topic.class, flat) : "unknown";
}

/** Providers say "quota" and "rate limit" for either. The window tells them apart, even inside a metric's name. */
function byWindow(worded: FailureClass, text: string): FailureClass {
  if (worded !== "rate_limit" && worded !== "quota_exhausted") return worded;
  if (matchesAny(LONG_WINDOW, text)) return "quota_exhausted";
  return matchesAny(SHORT_WINDOW, text) ? "rate_limit" : worded;
}

import { type FailureClass, matchesAny, type Rule } from "./classes.ts";
import type { Message } from "./text.ts";

/** Codes in their normal form. One body may hold several, so those that name a cause precede the general ones. */
const CODES: readonly Rule[] = [
  {
    class: "quota_exhausted",
    patterns: [
      /^(?:insufficient_(?:quota|credits|balance)|quota_exhausted|terminal_quota|billing(?:_hard_limit_reached)?)$/,
      /^usage_(?:limit_(?:reached|exceeded)|not_included)$/,
    ],
  },
  { class: "overloaded", patterns: [/^(?:(?:server_(?:is_)?|engine_)?overloaded|model_capacity_exhausted)$/] },
  { class: "context_overflow", patterns: [/^context_(?:(?:length|window)_exceeded|overflow)$/] },
  {
    class: "rate_limit",
    patterns: [/^(?:rate_limit(?:ed|_exceeded)?|too_many_requests|resource_exhausted|throttling|retryable_quota)$/],
  },
  {
    class: "auth",
    patterns: [
      /^(?:authentication(?:_failed)?|unauthenticated|unauthorized|invalid_(?:api_key|grant)|api_key_invalid)$/,
      /^(?:expired_token|token_expired|refresh_token_\w+|unrecognized_client|(?:no|default)_credentials)$/,
    ],
  },
  { class: "permission", patterns: [/^(?:eacces|eperm|erofs|permission(?:_denied)?|access_denied|forbidden|42501)$/] },
  // Drivers' own codes, Prisma's, and the SQLSTATE classes.
  { class: "db_error", patterns: [/^(?:sqlite|er)_|^p[12]\d{3}$|^(?:08|2[2358]|3[df]|4[02]|5[357])[0-9p]\d\d$/] },
  { class: "timeout", patterns: [/^(?:e(?:socket)?timedout|deadline_exceeded|timeout|und_err_\w+_timeout)$/] },
  { class: "malformed_output", patterns: [/^(?:malformed_function_call|max_output_tokens|tool_use_failed)$/] },
  { class: "overloaded", patterns: [/^(?:(?:service_)?unavailable|(?:internal_)?server|model_not_ready)$/] },
  { class: "context_overflow", patterns: [/^request_too_large$/] },
];

const STATUSES: Readonly<Record<number, FailureClass>> = {
  401: "auth",
  402: "quota_exhausted",
  403: "permission",
  408: "timeout",
  413: "context_overflow",
  429: "rate_limit",
  504: "timeout",
  524: "timeout",
};

const CODE_FIELD = /\b(?:code|type|status|(?:finish_?)?reason|error|codex_error_info)["']? ?[:=] ?["'](\w+)["']/gi;
/** A code or an exception's name that stands as a label, not as a word in a sentence about it. */
const CODE_LABEL = /\b(\w+(?:error|exception|exceeded|exhausted|reached|_quota|_api_key))(?=[:)\]]|\.?$)/gi;

/** A number is a status only where something beside it says so. Before a plural, it is a count. */
const STATUS_FORMS = [
  /\b(?:HTTP(?:\/[\d.]+| ?error)?|API Error|Error code|status(?:[ _]?code)?|rejected|returned error)["']?[:=]? ?\(?([45]\d\d)\b/i,
  /\bcode["']? ?: ?["']?([45]\d\d)\b/,
  /\b([45]\d\d):? \(?(?:Unauthorized|Payment Required|Forbidden|Too Many|Internal Server|Bad Gateway|Service Un|Gateway Time|(?:Client|Server) Error|status code)/i,
  /^([45]\d\d)(?:$| [{A-Z])/,
  /Error:? ([45]\d\d)(?:$|:| (?![a-z]+s\b))/,
];

export function codesIn({ flat, prose }: Message): string[] {
  return [...flat.matchAll(CODE_FIELD), ...prose.matchAll(CODE_LABEL)].flatMap(([, code]) => code ?? []);
}

export function statusIn({ flat }: Message): number | undefined {
  return STATUS_FORMS.map((form) => Number(form.exec(flat)?.[1])).find(Number.isInteger);
}

export function classesOfCodes(codes: readonly string[]): FailureClass[] {
  const normal = codes.map(normalCode);
  return CODES.filter((rule) => normal.some((code) => matchesAny(rule.patterns, code))).map((rule) => rule.class);
}

export function classesOfStatus(status: number | undefined): FailureClass[] {
  if (status === undefined) return [];
  const named = STATUSES[status];
  if (named) return [named];
  // Every other fault of the server is met as an overload is: by waiting.
  return status >= 500 && status < 600 ? ["overloaded"] : [];
}

/** `RateLimitError`, `rate_limit_error` and `RATE_LIMIT` are one code. */
function normalCode(code: string): string {
  return code
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/_(?:error|exception)$/, "");
}

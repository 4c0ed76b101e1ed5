import type { Redactor } from "./audit/redact.ts";
import { canonicalJson, shortDigest } from "./digest.ts";
import type { Call, CallResult } from "./events.ts";
import { clip, oneLine } from "./text.ts";

const DESCRIPTION_CHARS = 120;
const OUTPUT_HEAD_CHARS = 400;
/** Long enough to hold the whole of a secret that starts within the head. */
const OUTPUT_START_CHARS = 8000;

/** Text that differs between two runs of a command without meaning anything, such as times and random ids. */
const NOISE = new RegExp(
  [
    String.raw`\b\d{4}-\d\d-\d\d[T ]\d\d[:_]\d\d[:_]\d\d(?:[.,_]\d{1,9})?Z?`,
    String.raw`\b\d{1,3}:\d\d:\d\d(?:[.,]\d{1,9})?\b`,
    String.raw`\b(?:\d{1,4}m ?)?\d{1,9}(?:\.\d{1,12})? ?(?:[mnµu]?s|secs?|(?:milli)?seconds?)\b`,
    String.raw`\b(?:duration|elapsed|time|took)(?:_ms)?["':= ]{1,3}\d{1,9}(?:\.\d{1,12})?`,
    String.raw`\b0x[0-9a-f]{6,16}\b`,
    String.raw`\b(?:pid|node:|seed|attempt|retry|try)[ :=#]{0,2}\d{1,12}\b`,
    String.raw`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\breq(?:uest)?[_ -]?id["':= ]{1,3}[\w-]{6,64}`,
    String.raw`\bpytest-\d{1,9}\b|(?<=/tmp/|/T/)(?:tmp[\w.-]{6,16}|[\w.-]{1,40}[-_.][a-z0-9]{6})(?![\w.])`,
  ].join("|"),
  "gi",
);

export function resultOf(output: string, outcome: { ok: boolean; turn?: string }): CallResult {
  const text = output.trim();
  const steady = text.replace(NOISE, "#");
  return {
    ...outcome,
    outputDigest: text === "" ? null : shortDigest(steady),
    masked: steady !== text,
    outputHead: clip(text, OUTPUT_HEAD_CHARS),
    ...(text.length > OUTPUT_HEAD_CHARS && { outputStart: clip(text, OUTPUT_START_CHARS) }),
  };
}

/** Redacts a result's `outputHead`. It is cut only afterwards, because half a secret would not be recognised. */
export function redactResult({ outputStart, ...result }: CallResult, redact: Redactor): CallResult {
  return { ...result, outputHead: clip(redact(outputStart ?? result.outputHead), OUTPUT_HEAD_CHARS) };
}

/** Adds the call's `label`, which is redacted before it is cut. */
export function labelCall(call: Call, redact: Redactor): Call {
  return { ...call, label: oneLine(redact(wholeDescription(call)), DESCRIPTION_CHARS) };
}

/** Equal for calls that do the same thing. */
export function callDigest(call: Call): string {
  return shortDigest(canonicalJson([call.tool, call.command?.trim(), call.paths, call.range, call.input]));
}

/** One short line for people and for warnings to the agent. */
export function describeCall(call: Call): string {
  return call.label ?? oneLine(wholeDescription(call), DESCRIPTION_CHARS);
}

function wholeDescription(call: Call): string {
  if (call.command !== undefined) return call.command;
  const lines = call.range ? `:${call.range[0]}-${call.range[1]}` : "";
  const paths = call.paths.map((path) => (path.startsWith(`${call.cwd}/`) ? path.slice(`${call.cwd}/`.length) : path));
  return `${call.tool} ${paths.join(" ")}${lines}`;
}

/** Pairs a call with its result, also where the agent gives calls no id. */
export function callKey(call: Call): string {
  return `call ${call.id ?? callDigest(call)}`;
}

/**
 * The result of a denied call. Only the reason's first line is kept: the rest are warnings, which would make a repeated
 * denial look new to loop detection.
 */
export function deniedResult(
  call: Call,
  { reason }: { reason: string },
): { type: "result"; call: Call; result: CallResult } {
  return { type: "result", call, result: resultOf(reason.split("\n", 1).join(""), { ok: false }) };
}

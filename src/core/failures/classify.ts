import type { FailureClass } from "./classes.ts";
import { statedDelayS } from "./delay.ts";
import { classesOfCodes, classesOfStatus, codesIn, statusIn } from "./fields.ts";
import type { Now } from "./reset-time.ts";
import { evidentSource, quotesTheProject, type Source } from "./source.ts";
import { type Message, readMessage } from "./text.ts";
import { classesOfWording, classOfTopic } from "./wording.ts";

export { FAILURE_CLASSES, type FailureClass } from "./classes.ts";

export interface FailureReport {
  text: string;
  /**
   * Who produced the text. From a "tool" (a command's or a check's output) a provider's state is never inferred:
   * no provider's class, and no delay but the one passed. Absent: not known, judge by the wording.
   */
  source?: Source;
  /** Structured fields, which come before wording. */
  status?: number;
  code?: string;
  retryAfterS?: number;
}

export interface Classified {
  class: FailureClass;
  /** The stated delay, or the time until the stated reset; null if none is stated. */
  retryAfterS: number | null;
}

const PROVIDER_STATES: readonly FailureClass[] = [
  "rate_limit",
  "overloaded",
  "quota_exhausted",
  "context_overflow",
  "auth",
];

/** Some statuses and codes cover several causes. Weaker evidence may say which, but may not contradict them. */
const NARROWS_TO: Partial<Record<FailureClass, readonly FailureClass[]>> = {
  rate_limit: ["quota_exhausted", "overloaded"],
  permission: ["auth", "quota_exhausted", "rate_limit"],
  db_error: ["permission"],
};

/** Names the kind of a failure, and how long it says to wait. Never throws, whatever the text. */
export function classify(report: FailureReport, now: Now): Classified {
  const message = readMessage(report.text);
  const source = report.source ?? evidentSource(message);
  return { class: classOf(report, message, source), retryAfterS: delayOf(report, message, source, now) };
}

function classOf(report: FailureReport, message: Message, source: Source | undefined): FailureClass {
  const fromTool = source === "tool";
  const evidence = [classesOfCodes(report.code ? [report.code] : []), classesOfStatus(report.status)];
  if (!(fromTool && quotesTheProject(message))) {
    evidence.push(
      classesOfCodes(codesIn(message)),
      classesOfStatus(statusIn(message)),
      classesOfWording(message, source),
    );
  }
  const isPossible = (candidate: FailureClass): boolean => !(fromTool && PROVIDER_STATES.includes(candidate));
  const [strongest, ...weaker] = evidence.flatMap((candidates) => candidates.find(isPossible) ?? []);
  if (!strongest) return fromTool ? "tool_error" : classOfTopic(message);
  return weaker.find((candidate) => NARROWS_TO[strongest]?.includes(candidate)) ?? strongest;
}

function delayOf(report: FailureReport, message: Message, source: Source | undefined, now: Now): number | null {
  const delays = [report.retryAfterS, source === "tool" ? undefined : statedDelayS(message.flat, now)];
  const delayS = delays.find(Number.isFinite);
  return delayS === undefined ? null : Math.max(0, delayS);
}

const MODEL_LOGIN =
  /api[ _-]?key|run \/login|oauth token|authentication_error|\b(claude|codex|gemini|anthropic|openai)\b/i;

/** Whether a failure is a provider's, by its source or else by its class. A prompt that is too long is the task's. */
export function blamesProvider(report: FailureReport, failureClass: FailureClass): boolean {
  if (failureClass === "context_overflow") return false;
  if ((report.source ?? evidentSource(readMessage(report.text))) === "provider") return true;
  // Any service can refuse a login, and one such failure shuts a whole account.
  return failureClass === "auth" ? MODEL_LOGIN.test(report.text) : PROVIDER_STATES.includes(failureClass);
}

import type { Approval } from "./approval.ts";
import { describeCall } from "./calls.ts";
import type { Attempt, Ending, JobFailure } from "./job.ts";
import { describeFindings, linesInQuestion } from "./originals/findings.ts";
import { isWork } from "./run-mode.ts";
import { clipStart } from "./text.ts";

// What agents are told after a failure, in a consult, after a review, about approvals, and by `belay tell`.

const MAX_ADVICE_CHARS = 20_000;

/** Agents cheat less when they are told that they may give up, and more when they are only told to try again. */
export const WAY_OUT =
  "If you cannot do this honestly, stop and end your answer with a `blocked:` list that says why. That is a good outcome, and far better than changing a test or a check to make it pass.";

/** Words from a person or a lead to a job. */
export interface Message {
  /** Counted from 1 within the job. */
  seq: number;
  from: string;
  /** Exactly as it was given, for the agent. */
  text: string;
  /** With its secrets redacted, for everybody else. */
  shown: string;
  sentAtMs: number;
  deliveredAtMs: number | null;
}

function describeFailures(failures: readonly JobFailure[]): string {
  return failures
    .map(({ summary, output }) => (output ? `${summary} Its output ended:\n\n${output}` : summary))
    .join("\n\n");
}

export function retryMessage(failures: readonly JobFailure[]): string {
  return `The task is not done yet. ${describeFailures(failures)}

Find the cause and fix it. Do not delete or weaken a test. ${WAY_OUT}`;
}

export function bentChecksMessage({ findings, output }: Ending & { type: "checks_bent" }): string {
  const parts = [
    `The task is not done yet. Belay ran the checks on your code as they were before you changed them. ${describeFindings(findings)}`,
    linesInQuestion(findings).join("\n"),
    output && `The output of the original check ended:\n\n${output}`,
    `Put the checks back as they were, and fix the code. If you believe that a check is itself wrong, say so: only a person can accept that. ${WAY_OUT}`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

export function findingsMessage(findings: string): string {
  return `The task is not done yet. A reviewer has read your work, and asks for changes:

${findings}

Make the changes, or say in your answer why one is wrong. The checks and the review then run again. ${WAY_OUT}`;
}

export function describeMessages(messages: readonly Message[]): string {
  const senderOf = (from: string): string => (from.startsWith("job ") ? `${from}, which gave you this task` : from);
  return messages.map(({ from, text }) => `Belay: a message from ${senderOf(from)}:\n\n${text}`).join("\n\n");
}

export function earlierMessages(messages: readonly Message[]): string {
  return `The task was added to earlier, and that still holds.\n\n${describeMessages(messages)}`;
}

/** Whether the last of these attempts must redo work for which it lacks the conversation, and so its messages. */
export function hasForgotten(attempts: readonly Attempt[]): boolean {
  const [previous, current] = attempts.filter(isWork).slice(-2);
  if (!previous || !current || current.conversation !== null) return false;
  return previous.lane !== current.lane || !["message", "follow_up"].includes(current.why.cause);
}

export function consultQuestion(failures: readonly JobFailure[]): string {
  return `Another agent has been working on the task and is stuck. Its changes are in the workspace. ${describeFailures(failures)}

You can only read. Find the cause, and answer with short, concrete advice for that agent's next try.`;
}

export function adviceMessage(failures: readonly JobFailure[], advice: string): string {
  return `${retryMessage(failures)}

This is the last try. Another agent looked at the problem, and advises:

${clipStart(advice, MAX_ADVICE_CHARS)}`;
}

export function denialMessage({ call, reason, status }: Approval): string {
  if (!("by" in status) || status.by.via === "policy") {
    return `Belay denied this. ${reason} That needs a person's approval, and this job may not ask for one. Go on without it, and say so in your answer.`;
  }
  return `${status.by.name} denied \`${describeCall(call)}\`${status.comment ? `, saying: ${status.comment}` : "."}\nDo not try it another way.`;
}

export function approvalMessage(decided: readonly Approval[]): string {
  const granted = ({ call }: Approval): string =>
    `A person has approved this call, which has not run yet. Make it again now, unchanged, from ${call.cwd}:\n\n${call.command ?? describeCall(call)}`;
  return decided.map((each) => (each.status.state === "granted" ? granted(each) : denialMessage(each))).join("\n\n");
}

export const FALLBACK_MESSAGE =
  "Another agent was at work on this task when its lane failed. Whatever it changed is still in the workspace.";

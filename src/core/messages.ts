import type { Approval } from "./approval.ts";
import { describeCall } from "./calls.ts";
import type { JobFailure } from "./job.ts";
import { clipStart } from "./text.ts";

// What agents are told after a failure, in a consult, and about approvals.

const MAX_ADVICE_CHARS = 20_000;

function describeFailures(failures: readonly JobFailure[]): string {
  return failures
    .map(({ summary, output }) => (output ? `${summary} Its output ended:\n\n${output}` : summary))
    .join("\n\n");
}

export function retryMessage(failures: readonly JobFailure[]): string {
  return `The task is not done yet. ${describeFailures(failures)}

Find the cause and fix it. Do not delete or weaken a test to make it pass.`;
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

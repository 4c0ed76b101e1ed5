import type { JobFailure } from "./job.ts";
import { clipStart } from "./text.ts";

const MAX_ADVICE_CHARS = 20_000;

/** What agents are told on the way up the ladder. */

function account(failures: readonly JobFailure[]): string {
  return failures
    .map(({ summary, output }) => (output ? `${summary} Its output ended:\n\n${output}` : summary))
    .join("\n\n");
}

export function retryMessage(failures: readonly JobFailure[]): string {
  return `The task is not done yet. ${account(failures)}

Find the cause and fix it. Do not delete or weaken a test to make it pass.`;
}

export function consultQuestion(failures: readonly JobFailure[]): string {
  return `Another agent has been working on the task and is stuck. Its changes are in the workspace. ${account(failures)}

You can only read. Find the cause, and answer with short, concrete advice for that agent's next try.`;
}

export function adviceMessage(failures: readonly JobFailure[], advice: string): string {
  return `${retryMessage(failures)}

This is the last try. Another agent looked at the problem, and advises:

${clipStart(advice, MAX_ADVICE_CHARS)}`;
}

import { clipStart } from "../../core/text.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import { aboutText, summaryLines } from "./job.ts";
import { plain, safe } from "./terminal.ts";

/** GitHub takes 65,536 characters in a comment. */
const MAX_ANSWER_CHARS = 50_000;

/** Whatever an agent or a pull request wrote stays inside a fence, so it can add no link, image or mention. */
function fenced(text: string): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
  return `${fence}text\n${safe(text)}\n${fence}\n`;
}

export function jobMarkdown(record: JobRecord): string {
  const answer = record.answer === null ? "" : `\n### Answer\n\n${fenced(clipStart(record.answer, MAX_ANSWER_CHARS))}`;
  return `## Belay job ${record.id}: ${record.state}\n\n${fenced([aboutText(record), ...summaryLines(record, plain)].join("\n"))}${answer}`;
}

export function errorMarkdown(message: string): string {
  return `## Belay: no outcome\n\n${fenced(message)}`;
}

import {
  appendFileSync,
  closeSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import { redactor, redactRecord } from "../core/audit/redact.ts";
import { BelayError, messageOf } from "../core/errors.ts";
import { clipStart, fenced } from "../core/text.ts";
import { PRIVATE_FILE } from "../host/files.ts";
import type { JobRecord } from "../supervisor/jobs/record.ts";
import { aboutText, summaryLines } from "./view/job.ts";
import { plain, safe } from "./view/terminal.ts";

const PLACEHOLDER = errorMarkdown("Belay was killed before the job ended.");

/**
 * Adds the outcome of `work` to a Markdown file, which other steps and the job itself may write to as well.
 * A placeholder goes in first. That tries the path, and stays if Belay is killed.
 */
export async function withSummary(file: string | undefined, work: () => Promise<JobRecord>): Promise<void> {
  if (file === undefined) return void (await work());
  const redact = redactor(process.env);
  const finish = (markdown: string): void =>
    explaining(() => {
      removePlaceholder(file);
      append(file, markdown);
    });
  explaining(() => append(file, PLACEHOLDER));
  const record = await work().catch((error: unknown) => {
    finish(errorMarkdown(redact(messageOf(error))));
    throw error;
  });
  finish(jobMarkdown(redactRecord(record, redact)));
}

function explaining(write: () => void): void {
  try {
    write();
  } catch (cause) {
    throw new BelayError("bad_usage", `Cannot write the summary: ${messageOf(cause)}. Give --summary another path.`, {
      cause,
    });
  }
}

/** Empty for a missing file, and for one that cannot be read back, such as /dev/stdout. */
function contentOf(file: string): Buffer {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file) : Buffer.alloc(0);
}

function append(file: string, markdown: string): void {
  mkdirSync(dirname(file), { recursive: true });
  // A heading counts only at the start of a line.
  const lineBreak = /[^\n]$/.test(contentOf(file).subarray(-1).toString()) ? "\n" : "";
  appendFileSync(file, lineBreak + markdown, { mode: PRIVATE_FILE });
}

/** If something was added after it, it is overwritten with empty lines, so that no other writer's text is moved. */
function removePlaceholder(file: string): void {
  const content = contentOf(file);
  const start = content.lastIndexOf(PLACEHOLDER);
  if (start < 0) return;
  const length = Buffer.byteLength(PLACEHOLDER);
  const descriptor = openSync(file, "r+");
  try {
    if (start + length === content.length) ftruncateSync(descriptor, start);
    else writeSync(descriptor, "\n".repeat(length), start);
  } finally {
    closeSync(descriptor);
  }
}

/** GitHub takes 65,536 characters in a comment. */
const MAX_ANSWER_CHARS = 50_000;

/** Whatever an agent or a pull request wrote stays inside a fence, so it can add no link, image or mention. */
function quoted(text: string): string {
  return `${fenced(safe(text))}\n`;
}

function jobMarkdown(record: JobRecord): string {
  const answer = record.answer === null ? "" : `\n### Answer\n\n${quoted(clipStart(record.answer, MAX_ANSWER_CHARS))}`;
  return `## Belay job ${record.id}: ${record.state}\n\n${quoted([aboutText(record), ...summaryLines(record, plain)].join("\n"))}${answer}`;
}

function errorMarkdown(message: string): string {
  return `## Belay: no outcome\n\n${quoted(message)}`;
}

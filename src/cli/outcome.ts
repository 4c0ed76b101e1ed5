import type { JobRecord } from "../supervisor/jobs/record.ts";
import { exitCodeOf } from "./exit-codes.ts";
import type { JsonOption } from "./options.ts";
import { summaryLines } from "./view/job.ts";
import { err, print, printJson, safe } from "./view/terminal.ts";

/** Prints a job's answer on stdout and its summary on stderr, and makes its exit code the command's. */
export function reportOutcome(record: JobRecord, { json }: JsonOption, answerIsShown = false): void {
  if (json) printJson(record);
  else if (record.answer !== null && record.state !== "cancelled" && !answerIsShown) print(safe(record.answer));
  process.stderr.write(`${summaryLines(record, err).join("\n")}\n`);
  process.exitCode = exitCodeOf(record);
}

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { redactor } from "../core/audit/redact.ts";
import { BelayError, messageOf } from "../core/errors.ts";
import type { JobRecord } from "../supervisor/jobs/record.ts";
import { errorMarkdown, jobMarkdown } from "./view/markdown.ts";

/** Writes the outcome of `work` as Markdown. It writes first too, which tries the path and covers a SIGKILL. */
export async function withSummary(file: string | undefined, work: () => Promise<JobRecord>): Promise<void> {
  const write = (markdown: string): void => {
    if (file === undefined) return;
    try {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, redactor(process.env)(markdown));
    } catch (cause) {
      throw new BelayError("bad_usage", `Cannot write the summary: ${messageOf(cause)}. Give --summary another path.`, {
        cause,
      });
    }
  };
  write(errorMarkdown("Belay was killed before the job ended."));
  const record = await work().catch((error: unknown) => {
    write(errorMarkdown(messageOf(error)));
    throw error;
  });
  write(jobMarkdown(record));
}

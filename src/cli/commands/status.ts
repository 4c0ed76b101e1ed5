import { BelayError } from "../../core/errors.ts";
import { resolveJob } from "../../supervisor/jobs/find.ts";
import { type JobRecord, listRecords, readRecord, STATUS_PATH } from "../../supervisor/jobs/record.ts";
import { inProject, insideJob } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { jobTable, summaryLines } from "../view/job.ts";
import { out, print, printJson, safe } from "../view/terminal.ts";

export async function status(job: string | undefined, { json, limit }: JsonOption & { limit: number }): Promise<void> {
  const records = insideJob()
    ? [await ownRecord(job)]
    : await inProject(async (rt, { name }) =>
        job === undefined ? listRecords(rt, name, limit) : [await readRecord(rt, await resolveJob(rt, name, job))],
      );
  const [first] = records;
  if (json) printJson(job === undefined ? { jobs: records } : first);
  else if (!first) print('This project has no jobs yet. Start one with: belay run "the task"');
  else print(job === undefined ? jobTable(records, out, Date.now()) : details(first));
}

function details(record: JobRecord): string {
  const about = `${record.title} (lane ${record.lane}, role ${record.role})`;
  const answer = record.answer === null ? [] : ["", safe(record.answer)];
  return [out.bold(safe(about)), ...summaryLines(record, out), ...answer].join("\n");
}

async function ownRecord(job: string | undefined): Promise<JobRecord> {
  const record = (await (await import("../inside.ts")).askSupervisor(STATUS_PATH, {})) as JobRecord;
  if (job === undefined || job === "last" || record.id.startsWith(job)) return record;
  throw new BelayError("refused", `Inside a job, only that job (${record.id}) can be shown.`);
}

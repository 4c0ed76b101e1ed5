import { BelayError } from "../../core/errors.ts";
import { viewBreakers } from "../../supervisor/breakers/breakers.ts";
import { resolveJob } from "../../supervisor/jobs/find.ts";
import { type JobRecord, listRecords, readRecord, STATUS_PATH } from "../../supervisor/jobs/record.ts";
import { inProject, insideJob } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { breakerTable } from "../view/breakers.ts";
import { jobTable, summaryLines } from "../view/job.ts";
import { out, print, printJson, safe } from "../view/terminal.ts";

export async function status(job: string | undefined, { json, limit }: JsonOption & { limit: number }): Promise<void> {
  const overview = insideJob()
    ? { jobs: [await ownRecord(job)], escalations: [] }
    : await inProject(async (rt, { name }) =>
        job === undefined
          ? { jobs: await listRecords(rt, name, limit), escalations: await viewBreakers(rt, name, "escalated") }
          : { jobs: [await readRecord(rt, await resolveJob(rt, name, job))], escalations: [] },
      );
  const [first] = overview.jobs;
  if (json) return printJson(job === undefined ? overview : first);
  if (first) print(job === undefined ? jobTable(overview.jobs, out, Date.now()) : details(first));
  else print('This project has no jobs yet. Start one with: belay run "the task"');
  if (overview.escalations.length > 0)
    print(`\nEscalated, until \`belay breaker reset --context NAME\`:\n${breakerTable(overview.escalations)}`);
}

function details(record: JobRecord): string {
  const about = `${record.title} (lane ${record.lane}, role ${record.role})`;
  const answer = record.answer === null ? [] : ["", safe(record.answer)];
  return [out.bold(safe(about)), ...summaryLines(record, out), ...answer].join("\n");
}

async function ownRecord(job: string | undefined): Promise<JobRecord> {
  const record = (await (
    await import("../../supervisor/jobs/inside.ts")
  ).askSupervisor(process.env, STATUS_PATH, {})) as JobRecord;
  if (job === undefined || job === "last" || record.id.startsWith(job)) return record;
  throw new BelayError("refused", `Inside a job, only that job (${record.id}) can be shown.`);
}

import type { AuditEntry } from "../../core/audit/chain.ts";
import { resolveJob } from "../../supervisor/jobs/find.ts";
import { readLog } from "../../supervisor/jobs/follow.ts";
import { inProject } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { summaryLines } from "../view/job.ts";
import { stepLines } from "../view/steps.ts";
import { out, print, printJsonList, printPaced, safe } from "../view/terminal.ts";

export function logs(job: string, { json, follow = false }: JsonOption & { follow?: boolean }): Promise<void> {
  return inProject(async (rt, project) => {
    const key = await resolveJob(rt, project.name, job);
    if (json) return printJsonList("entries", (add) => readLog(rt, key, follow, (entry) => add(JSON.stringify(entry))));
    const record = await readLog(rt, key, follow, printStep);
    if (record.answer !== null) print(`${out.dim("Answer:")}\n${safe(record.answer)}`);
    print(summaryLines(record, out).join("\n"));
  });
}

async function printStep(entry: AuditEntry): Promise<void> {
  const time = out.dim(new Date(entry.at).toTimeString().slice(0, 8));
  for (const line of stepLines(entry, out)) await printPaced(`${time} ${line}`);
}

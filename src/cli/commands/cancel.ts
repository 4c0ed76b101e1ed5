import { cancelJob } from "../../supervisor/jobs/cancel.ts";
import { resolveJob } from "../../supervisor/jobs/find.ts";
import { inProject } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { print, printJson, say } from "../view/terminal.ts";

export function cancel(job: string, { json }: JsonOption): Promise<void> {
  return inProject(async (rt, project) => {
    const record = await cancelJob(rt, await resolveJob(rt, project.name, job), { trouble: say });
    if (json) printJson(record);
    else
      print(
        record.state === "cancelled"
          ? `Job ${record.id} is cancelled.`
          : `Job ${record.id} had already ended: ${record.state}.`,
      );
  });
}

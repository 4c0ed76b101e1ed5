import type { AuditEntry } from "../../core/audit/chain.ts";
import { isByHand } from "../../core/run-mode.ts";
import { systemClock } from "../../host/clock.ts";
import { readLog } from "../../supervisor/service/follow.ts";
import { withJobService } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { summaryLines } from "../view/job.ts";
import { stepLines } from "../view/steps.ts";
import { out, print, printJsonList, printPaced, safe } from "../view/terminal.ts";

export function logs(job: string, { json, follow = false }: JsonOption & { follow?: boolean }): Promise<void> {
  return withJobService(async (service) => {
    const { id, attempts } = await service.show(job);
    if (json)
      return printJsonList("entries", (add) =>
        readLog(service, systemClock, id, follow, (entry) => add(JSON.stringify(entry))),
      );
    const byHand = attempts.some(isByHand);
    const record = await readLog(service, systemClock, id, follow, (entry) => printStep(entry, byHand));
    if (record.answer !== null) print(`${out.dim("Answer:")}\n${safe(record.answer)}`);
    print(summaryLines(record, out).join("\n"));
  });
}

async function printStep(entry: AuditEntry, byHand: boolean): Promise<void> {
  const time = out.dim(new Date(entry.at).toTimeString().slice(0, 8));
  for (const line of stepLines(entry, out, byHand)) await printPaced(`${time} ${line}`);
}

import { leftoverWarning } from "../../core/cancellation.ts";
import { withJobService } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { print, printJson, safe } from "../view/terminal.ts";

export async function cancel(job: string, { json }: JsonOption): Promise<void> {
  const record = await withJobService((service) => service.cancel(job));
  const warning = leftoverWarning(record.reason);
  if (json) printJson(record);
  else if (warning) print(`Job ${record.id} is marked as cancelled. ${safe(warning)}`);
  else if (record.state === "cancelled") print(`Job ${record.id} is cancelled.`);
  else print(`Job ${record.id} had already ended: ${record.state}.`);
}

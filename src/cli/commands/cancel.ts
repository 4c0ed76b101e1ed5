import { atDesk } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { print, printJson } from "../view/terminal.ts";

export async function cancel(job: string, { json }: JsonOption): Promise<void> {
  const record = await atDesk((desk) => desk.cancel(job));
  if (json) printJson(record);
  else if (record.state === "cancelled") print(`Job ${record.id} is cancelled.`);
  else print(`Job ${record.id} had already ended: ${record.state}.`);
}

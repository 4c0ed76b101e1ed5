import type { JobKey } from "../../core/job.ts";
import { insertMessage, markDelivered } from "../../store/messages.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";

/** Stores a message for the job's `Inbox`. */
export async function sendMessage(rt: Runtime, tx: Tx, job: JobKey, from: string, text: string): Promise<void> {
  const number = await insertMessage(tx, job, {
    from,
    text,
    shown: rt.secrets.redact(text),
    sentAtMs: rt.clock.nowMs(),
  });
  await writeAudit(rt, tx, job, [{ type: "message.sent", number, by: from, text }]);
}

/** Keeps the words of a resume, which the next attempt is given directly, for a reviewer or a later conversation. */
export async function keepMessage(rt: Runtime, tx: Tx, job: JobKey, text: string): Promise<void> {
  const sentAtMs = rt.clock.nowMs();
  const number = await insertMessage(tx, job, { from: rt.actor, text, shown: rt.secrets.redact(text), sentAtMs });
  await markDelivered(tx, job, [number], sentAtMs);
}

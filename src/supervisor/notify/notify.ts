import type { Occurrence } from "../../core/notify/message.ts";
import type { Receiver } from "../../core/notify/receivers.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";

/**
 * Puts notifications in the outbox. Call it in the transaction of the change that they report. A sender delivers them
 * later. Without receivers, the code for notifications is not even loaded.
 */
export async function notify(
  rt: Runtime,
  tx: Tx,
  project: string,
  receivers: readonly Receiver[] | undefined,
  occurrence: Occurrence,
): Promise<void> {
  if (receivers?.length) await (await import("./enqueue.ts")).enqueue(rt, tx, project, receivers, occurrence);
}

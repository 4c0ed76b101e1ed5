import type { Occurrence } from "../../core/notify/message.ts";
import type { Receiver } from "../../core/notify/receivers.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";

/**
 * Puts notifications in the outbox, in the transaction of the change that they tell of. It sends nothing, and without
 * receivers it loads nothing.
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

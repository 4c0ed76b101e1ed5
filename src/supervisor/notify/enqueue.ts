import { compose, type Occurrence } from "../../core/notify/message.ts";
import { describeTarget, type Receiver, secretsOfReceivers, unsetVariables } from "../../core/notify/receivers.ts";
import { insertMessages } from "../../store/outbox.ts";
import type { Tx } from "../../store/tables.ts";
import { logNotify } from "../audit/log.ts";
import type { Runtime } from "../runtime.ts";
import { ensureSender } from "./ensure-sender.ts";

/** The transactions that will already start a sender. One sender is enough for all of a transaction's messages. */
const startsSender = new WeakSet<Tx>();

export async function enqueue(
  rt: Runtime,
  tx: Tx,
  project: string,
  receivers: readonly Receiver[],
  occurrence: Occurrence,
): Promise<void> {
  const { redact } = rt.secrets.including(secretsOfReceivers(receivers, rt.env));
  const message = compose(project, occurrence, redact, rt.clock.nowMs());
  const targets = receivers.filter(({ on }) => on.some((kind) => kind === message?.kind)).map(({ target }) => target);
  if (!message || targets.length === 0) return;
  const fresh = { project, message, dueAtMs: message.atMs, tries: 0, lastError: null, lease: null };
  await insertMessages(
    tx,
    targets.map((target) => ({ ...fresh, target, id: `msg_${rt.randomHex(12)}` })),
  );
  for (const target of targets) {
    const unset = unsetVariables(target, rt.env).join(", ");
    const fix = `Set ${unset}, then run: belay notify send`;
    if (unset) logNotify(rt, tx, "NOTIFY_WAITING", { receiver: describeTarget(target), fix, project });
  }
  if (!startsSender.has(tx)) tx.afterCommit(() => ensureSender(rt, project));
  startsSender.add(tx);
}

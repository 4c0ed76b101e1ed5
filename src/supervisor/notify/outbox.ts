import { testMessage } from "../../core/notify/message.ts";
import { describeTarget, type Receiver } from "../../core/notify/receivers.ts";
import { isoOf } from "../../core/text.ts";
import { listMessages, makeAllDue, outboxKey } from "../../store/outbox.ts";
import { serverUrl } from "../../store/servers.ts";
import type { Runtime } from "../runtime.ts";
import { deliver, targetProblem } from "./deliver.ts";
import { ensureSender } from "./ensure-sender.ts";
import { OutboxSender } from "./sender.ts";

/** A notification that has not been delivered, as `--json` gives it. */
export interface NotificationRecord {
  id: string;
  state: "waiting" | "failed";
  kind: string;
  type: string;
  receiver: string;
  title: string;
  tries: number;
  error: string | null;
  created_at: string;
  next_try_at: string | null;
}

/** One try, as `--json` gives it. */
export interface DeliveryRecord {
  receiver: string;
  title: string;
  ok: boolean;
  error: string | null;
}

/** Newest first. */
export async function listNotifications(rt: Runtime, project: string): Promise<NotificationRecord[]> {
  const messages = await rt.store.read((tx) => listMessages(tx, project));
  return messages.map(({ id, target, message, dueAtMs, tries, lastError }) => ({
    id,
    state: dueAtMs === null ? "failed" : "waiting",
    kind: message.kind,
    type: message.type,
    receiver: describeTarget(target),
    title: message.title,
    tries,
    error: lastError ?? targetProblem(rt, target),
    created_at: new Date(message.atMs).toISOString(),
    next_try_at: isoOf(dueAtMs) ?? null,
  }));
}

/** Tries each message that is due, or with `all` every message, once. Retries are left to a detached sender. */
export async function sendNow(rt: Runtime, project: string, all: boolean): Promise<DeliveryRecord[]> {
  if (all) await rt.store.write(outboxKey(project), (tx) => makeAllDue(tx, project, rt.clock.nowMs()));
  const deliveries: DeliveryRecord[] = [];
  const faults: unknown[] = [];
  await new OutboxSender(rt, project, {
    fault: (error) => faults.push(error),
    tried: ({ target, message: { title } }, outcome) =>
      deliveries.push({ receiver: describeTarget(target), title, ok: !outcome, error: outcome?.why ?? null }),
  }).run(() => false);
  if (faults.length > 0) throw faults[0];
  if ((await listNotifications(rt, project)).some(({ state }) => state === "waiting")) ensureSender(rt, project);
  return deliveries;
}

/**
 * Sends a test to every receiver, whichever kinds it subscribes to. The test bypasses the outbox, and is not retried.
 */
export async function testReceivers(
  rt: Runtime,
  project: string,
  receivers: readonly Receiver[],
): Promise<DeliveryRecord[]> {
  const server = await rt.store.read((tx) => serverUrl(tx, project));
  const message = testMessage(project, rt.clock.nowMs());
  return Promise.all(
    receivers.map(async ({ target }) => {
      const outcome = await deliver(rt, target, { id: `msg_${rt.randomHex(12)}`, message, server });
      return { receiver: describeTarget(target), title: message.title, ok: !outcome, error: outcome?.why ?? null };
    }),
  );
}

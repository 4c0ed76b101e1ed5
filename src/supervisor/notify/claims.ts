import { LEASE_MS } from "../../core/clock.ts";
import { describeTarget, type Target } from "../../core/notify/receivers.ts";
import { nextTryMs, type Undelivered } from "../../core/notify/retry.ts";
import { approvalsWithPrefix } from "../../store/approvals.ts";
import {
  deleteMessage,
  findMessage,
  leasedMessages,
  type OutboxMessage,
  oldestDue,
  outboxKey,
  postpone,
  pruneGivenUp,
  updateMessage,
} from "../../store/outbox.ts";
import { serverUrl } from "../../store/servers.ts";
import type { Tx } from "../../store/tables.ts";
import { logNotify } from "../audit/log.ts";
import type { Runtime } from "../runtime.ts";

const KEPT_GIVEN_UP = 100;

/**
 * Leases a receiver's oldest message that was due by `byMs`. Returns null while another message to that receiver is
 * being sent, so that a receiver gets one at a time however many senders there are.
 */
export function claimMessage(
  rt: Runtime,
  project: string,
  target: Target,
  byMs: number,
): Promise<{ outgoing: OutboxMessage; server: string | null } | null> {
  const token = rt.randomHex(8);
  return rt.store.write(outboxKey(project), async (tx) => {
    const nowMs = rt.clock.nowMs();
    for (const { lease, ...held } of await leasedMessages(tx, project, target)) {
      // A lease with our own token comes from an earlier try of this commit, whose answer was lost.
      const stands = lease && lease.token !== token && nowMs < lease.expiresAtMs;
      if (stands && rt.launcher.isAlive(lease.holder) !== false) return null;
      await updateMessage(tx, { ...held, lease: null });
    }
    for (;;) {
      const due = await oldestDue(tx, project, target, byMs);
      if (!due) return null;
      if (await isDecided(tx, due)) {
        await deleteMessage(tx, due);
        continue;
      }
      const outgoing = { ...due, lease: { token, holder: rt.launcher.self(), expiresAtMs: nowMs + LEASE_MS } };
      await updateMessage(tx, outgoing);
      return { outgoing, server: await serverUrl(tx, project) };
    }
  });
}

async function isDecided(tx: Tx, { project, message: { request } }: OutboxMessage): Promise<boolean> {
  return request !== null && (await approvalsWithPrefix(tx, project, request))[0]?.status.state !== "pending";
}

/**
 * Records how a delivery went: null is success. `cut_off` means that the sender was stopping, and does not count as a
 * try.
 */
export function settleMessage(
  rt: Runtime,
  claimed: OutboxMessage,
  outcome: Undelivered | "cut_off" | null,
): Promise<void> {
  const { project, id, target, message } = claimed;
  return rt.store.write(outboxKey(project), async (tx) => {
    if (outcome === null) return deleteMessage(tx, claimed);
    const outgoing = await findMessage(tx, claimed);
    if (!outgoing || outgoing.lease?.token !== claimed.lease?.token) return;
    if (outcome === "cut_off") return updateMessage(tx, { ...outgoing, lease: null });
    const tries = outgoing.tries + 1;
    const nowMs = rt.clock.nowMs();
    const dueAtMs = nextTryMs(outcome, tries, message.atMs, nowMs);
    await updateMessage(tx, { ...outgoing, lease: null, tries, lastError: outcome.why, dueAtMs });
    if (outcome.retryAfterMs) await postpone(tx, project, target, nowMs + outcome.retryAfterMs);
    if (dueAtMs !== null) return;
    await pruneGivenUp(tx, project, KEPT_GIVEN_UP);
    const about = { id, type: message.type, job: message.job ?? undefined, project };
    logNotify(rt, tx, "NOTIFY_FAILED", {
      receiver: describeTarget(target),
      why: outcome.why,
      tries: String(tries),
      ...about,
    });
  });
}

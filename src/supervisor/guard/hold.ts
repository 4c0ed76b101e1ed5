import type { Approval } from "../../core/approval.ts";
import { approvalRecord } from "../../core/approval-record.ts";
import { hasCode } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import type { GuardResponse, Ruling } from "../../core/guard-response.ts";
import { denialMessage } from "../../core/messages.ts";
import { approvalsWithPrefix } from "../../store/approvals.ts";
import { decide } from "../approvals/decide.ts";
import { takeApproval } from "../approvals/take.ts";
import type { AttemptContext } from "./context.ts";

const POLL_MS = 200;

/**
 * Holds a call until a person decides. If nobody does in time, the call is denied and the job parks: its attempt ends,
 * and it waits for the decision. `patienceMs` is how long the agent waits for a hook before it runs the call anyway. If
 * that runs out first, the call is denied but the attempt goes on.
 */
export async function holdForApproval(
  context: AttemptContext,
  call: Call,
  ruling: Ruling,
  patienceMs: number,
): Promise<GuardResponse> {
  const { rt, job, writer, heartbeat } = context;
  const { waitMs } = job.policy.approvals;
  const deadlineMs = rt.clock.nowMs() + Math.min(waitMs, patienceMs);
  const mayAsk = job.policy.approvals.onAsk === "wait" && context.mode.purpose === "work";
  const receivers = job.policy.notify;
  const asking = { owner: job, call, ruling, mayAsk, receivers };
  const over = new AbortController();
  const asked = new Set<string>();
  try {
    return await heartbeat.uncharged(async () => {
      for (;;) {
        const refusal = writer.refusal();
        if (refusal) return refusal;
        const approval = await writer.writeDurably((tx) => takeApproval(rt, tx, asking));
        const { id, status } = approval;
        if (status.state === "used") return { verdict: "allow" };
        if (status.state === "denied") return { verdict: "deny", reason: denialMessage(approval) };
        if (!asked.has(id)) void askAtTerminal(context, approval, over.signal).catch((fault) => writer.fail(fault));
        asked.add(id);
        if (await isDecidedBy(context, approval, deadlineMs)) continue;
        if (waitMs <= patienceMs) writer.close({ type: "parked" });
        const reason = `Belay has not run this. ${ruling.reason} That needs a person's approval, and request ${id} has no answer yet. Go on with other work, or end your turn: you will be told the decision.`;
        return writer.refusal() ?? { verdict: "deny", reason };
      }
    });
  } finally {
    over.abort();
  }
}

async function isDecidedBy(
  { rt, writer }: AttemptContext,
  { project, id }: Approval,
  deadlineMs: number,
): Promise<boolean> {
  while (!writer.halt && rt.clock.nowMs() < deadlineMs) {
    await rt.clock.sleep(Math.min(POLL_MS, deadlineMs - rt.clock.nowMs()), writer.closed);
    const [now] = await rt.store.read((tx) => approvalsWithPrefix(tx, project, id));
    if (now?.status.state !== "pending") return true;
  }
  return false;
}

async function askAtTerminal({ rt, ask }: AttemptContext, approval: Approval, signal: AbortSignal): Promise<void> {
  const decision = await ask?.(approvalRecord(approval, rt.clock.nowMs()), signal);
  try {
    if (decision) await decide(rt, approval, { terminal: true }, decision);
  } catch (error) {
    // Somebody else decided first, and `holdForApproval` will find their decision.
    if (!hasCode(error, "refused")) throw error;
  }
}

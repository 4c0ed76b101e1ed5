import { isStillTrusted } from "../../core/approval.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { shortDigest } from "../../core/digest.ts";
import {
  type Effect,
  type EffectApproval,
  type EffectClaim,
  type EffectStatus,
  effectDigest,
  settleClaim,
} from "../../core/effect.ts";
import { BelayError } from "../../core/errors.ts";
import type { JobKey } from "../../core/job.ts";
import { denialMessage } from "../../core/messages.ts";
import { clip } from "../../core/text.ts";
import { approvalsOfJob } from "../../store/approvals.ts";
import { listApprovers } from "../../store/approvers.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";
import type { ClaimAnswer, ClaimRequest, SettleRequest } from "./port.ts";
import { currentStatus } from "./status.ts";
import type { Change } from "./writer.ts";

const MAX_AUDITED_CHARS = 4000;

/**
 * Decides whether an effect may run. It returns the `approval`, which is null if none is needed, or else the `answer`
 * that the caller gets instead of running the effect.
 */
export type EffectApprover<Instead = never> = (
  effect: Effect,
  tx: Tx,
) => Promise<
  { facts?: readonly Fact[] } & ({ approval: EffectApproval | null } | { answer: ClaimAnswer | BelayError | Instead })
>;

/** Claims an effect for one execution, or says why not. */
export async function claimEffect<Instead = never>(
  rt: Runtime,
  tx: Tx,
  stored: Effect | null,
  request: ClaimRequest,
  { project, within, approver }: { project: string; within: EffectClaim["within"]; approver: EffectApprover<Instead> },
): Promise<Change<ClaimAnswer | Instead>> {
  const { action, token, process, timeoutMs } = request;
  const nowMs = rt.clock.nowMs();
  const digest = effectDigest(action);
  if (stored && stored.digest !== digest)
    return {
      answer: new BelayError(
        "effect_conflict",
        `The action id ${action.id} already stands for another payload. Give a separate action its own id.`,
      ),
    };
  const fresh = {
    ...action,
    project,
    digest,
    approval: null,
    job: within?.job ?? null,
    createdAtMs: nowMs,
    updatedAtMs: nowMs,
  };
  // Asking again must not lower the grade to avoid an approval, nor change the folder of an approved effect.
  const effect: Effect = stored
    ? {
        ...stored,
        grade: stored.grade === "R2" || action.grade === "R0" ? stored.grade : action.grade,
        cwd: stored.approval ? stored.cwd : action.cwd,
      }
    : { ...fresh, status: { state: "open" } };
  const { payload, cwd } = effect;
  const status = await currentStatus(rt, tx, effect, request.abandoned);
  switch (status.state) {
    case "done":
      return { answer: { type: "replay", result: status.result } };
    case "running": {
      const { claim } = status;
      return {
        answer:
          claim.token === token ? { type: "run", payload, cwd, deadlineMs: claim.deadlineMs } : { type: "wait", claim },
      };
    }
    case "unknown": {
      const answer: ClaimAnswer = {
        type: "reconcile",
        token: status.claim.token,
        payload,
        why: status.why,
        sinceMs: status.sinceMs,
      };
      return status === effect.status ? { answer } : { ...settled(rt, effect, status, "belay"), answer };
    }
  }
  // Only an effect that was asked for before can have been denied.
  const denial = stored && (await approvalsOfJob(tx, ownerOf(effect))).find(({ status }) => status.state === "denied");
  if (denial) return { answer: new BelayError("denied", denialMessage(denial)) };
  const decision = await approver({ ...effect, approval: await standingApproval(tx, effect, nowMs) }, tx);
  const { facts = [] } = decision;
  if ("answer" in decision)
    return { effect: stored?.grade === effect.grade ? undefined : effect, facts, answer: decision.answer };
  const claim = { token, process, within, deadlineMs: nowMs + timeoutMs };
  const { id, name, grade } = effect;
  const shown = audited(rt, effect, JSON.stringify(payload));
  return {
    effect: { ...effect, approval: decision.approval, status: { state: "running", claim } },
    facts: [
      ...facts,
      {
        type: "effect.claimed",
        id,
        name,
        digest,
        grade,
        payload: shown,
        approved_by: decision.approval?.by.name ?? null,
        job: within?.job ?? null,
        by: rt.actor,
      },
    ],
    answer: { type: "run", payload, cwd, deadlineMs: claim.deadlineMs },
  };
}

function audited(rt: Runtime, { secrets = [] }: Effect, text: string): string {
  return clip(rt.secrets.including(secrets).redact(text), MAX_AUDITED_CHARS);
}

/** The owner of the approval requests for an effect that runs outside any job. It is a made-up job key. */
export function ownerOf({ project, id, digest }: Effect): JobKey {
  return { project, id: `effect ${shortDigest(id)}${digest.slice(0, 12)}` };
}

async function standingApproval(tx: Tx, { approval, grade }: Effect, nowMs: number): Promise<EffectApproval | null> {
  const covers = approval !== null && approval.grade >= grade && nowMs < approval.expiresAtMs;
  return covers && isStillTrusted(approval, await listApprovers(tx)) ? approval : null;
}

export function settleEffect(rt: Runtime, effect: Effect | null, { token, outcome, via }: SettleRequest): Change<null> {
  const status = effect && settleClaim(effect.status, token, outcome, rt.clock.nowMs());
  return effect && status ? { ...settled(rt, effect, status, via), answer: null } : { answer: null };
}

export function settled(
  rt: Runtime,
  effect: Effect,
  status: EffectStatus,
  via: Extract<Fact, { type: "effect.settled" }>["via"],
): Omit<Change<never>, "answer"> {
  const detail =
    status.state === "done" ? JSON.stringify(status.result) : status.state === "unknown" ? status.why : undefined;
  const { id, digest } = effect;
  return {
    effect: { ...effect, status },
    facts: [
      {
        type: "effect.settled",
        id,
        digest,
        state: status.state,
        via,
        by: rt.actor,
        detail: detail ? audited(rt, effect, detail) : null,
      },
    ],
  };
}

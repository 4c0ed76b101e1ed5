import { actionDigest } from "../../core/approval.ts";
import { approvalRecord } from "../../core/approval-record.ts";
import {
  callOfEffect,
  type EffectAction,
  type EffectApproval,
  effectApprovalOf,
  type ProgramPayload,
} from "../../core/effect.ts";
import { BelayError } from "../../core/errors.ts";
import { matchesGlob } from "../../core/glob.ts";
import type { Ruling } from "../../core/guard-response.ts";
import { BUILT_IN_ROLES } from "../../core/roles.ts";
import { shellLine } from "../../core/text.ts";
import { approvalsOfJob } from "../../store/approvals.ts";
import { listAttempts } from "../../store/attempts.ts";
import type { AttemptContext } from "../guard/context.ts";
import { holdForApproval } from "../guard/hold.ts";
import { type AttemptJudgement, judgeInAttempt } from "../guard/judge-in-attempt.ts";
import { claimEffect, type EffectApprover, settleEffect } from "./claims.ts";
import type { ClaimAnswer, ClaimRequest, EffectPort } from "./port.ts";
import { refuseEffect, ruleOnEffect, rulingOf } from "./standalone.ts";
import { EffectWriter } from "./writer.ts";

/**
 * The effects of one attempt. The job's role and rules apply to them, and they are approved in the same way as calls.
 */
export function effectsOfJob(context: AttemptContext): EffectPort {
  const { rt, job, attempt, writer } = context;
  const effectWriter = new EffectWriter(rt, job.project, job.policy.notify);
  const within = { job: job.id, attempt: attempt.number };

  /** Returns a `Ruling` to put to a person if the effect needs an approval that it does not have. */
  async function tryClaim(
    request: ClaimRequest,
    judged: Ruling,
    given: EffectApproval | null,
    onApproved: () => void,
  ): Promise<ClaimAnswer | Ruling> {
    const approver: EffectApprover<Ruling> = async (effect, tx) => {
      // `EffectWriter` does not check the attempt's lease, so check here that the attempt has not ended.
      if ((await listAttempts(tx, job))[attempt.number - 1]?.end)
        return { answer: new BelayError("job_stopped", `Another process has taken over job ${job.id}.`) };
      const verdict = await ruleOnEffect(rt, tx, effect, job.policy.rules);
      if (verdict === "deny") return refuseEffect(effect, `A rule denies the effect ${effect.name}.`);
      if (judged.verdict === "deny") return refuseEffect(effect, judged.reason);
      if (verdict === "allow" && judged.verdict === "allow") return { approval: effect.approval };
      const own = rulingOf(effect);
      const ruling: Ruling =
        judged.verdict === "ask" ? { ...judged, grade: judged.grade === "R2" ? "R2" : own.grade } : own;
      const approval = given ?? effect.approval;
      if (!approval || approval.grade < ruling.grade) return { answer: ruling };
      onApproved();
      return { approval };
    };
    return effectWriter.change(request.action.id, (effect, tx) =>
      claimEffect(rt, tx, effect, request, { project: job.project, within, approver }),
    );
  }

  async function claim(request: ClaimRequest, given: EffectApproval | null = null): Promise<ClaimAnswer> {
    const refusal = writer.refusal();
    if (refusal && "reason" in refusal) throw new BelayError("job_stopped", refusal.reason);
    const judged = await judgeEffect(context, request.action);
    const program = await context.sandbox.access?.reviewEffect(
      request.action,
      judged,
      judged.rules ?? job.policy.rules,
    );
    let isApproved = false;
    const ruling = await tryClaim(request, program?.ruling ?? judged, given, () => {
      isApproved = true;
    });
    if ("type" in ruling)
      return ruling.type === "run" && program ? { ...ruling, outside: program.grant(isApproved) } : ruling;
    const call = callOfEffect(request.action);
    const response = await holdForApproval(
      context,
      call,
      ruling,
      request.waits && request.told ? Number.POSITIVE_INFINITY : 0,
    );
    const asked = actionDigest(call);
    const approval = (await rt.store.read((tx) => approvalsOfJob(tx, job))).findLast(({ digest }) => digest === asked);
    if (response.verdict === "allow")
      return claim(request, approval ? effectApprovalOf(approval, job.policy.approvals.expiresMs) : null);
    if (approval?.status.state === "pending")
      return {
        type: "ask",
        request: approvalRecord(approval, rt.clock.nowMs()),
        final: request.told === true || writer.halt !== null,
      };
    throw new BelayError(response.verdict === "stop" ? "job_stopped" : "denied", response.reason);
  }

  return {
    claim: (request) => claim(request),
    settle: (request) => effectWriter.change(request.id, (effect) => settleEffect(rt, effect, request)),
  };
}

/** An effect's program is judged as if the agent had run it, so that stating a low grade cannot avoid an approval. */
async function judgeEffect(
  context: AttemptContext,
  action: EffectAction,
): Promise<Ruling & Pick<AttemptJudgement, "rules">> {
  const { role } = context.mode;
  if (
    role.write !== null &&
    !role.tools?.some((glob) => matchesGlob(glob, `effect:${action.name}`) || matchesGlob(glob, action.name))
  )
    return {
      grade: action.grade,
      verdict: "deny",
      reason: `The ${role.name} role may not run the effect ${action.name}. A role gets one by naming it in its \`tools\`.`,
    };
  if (action.cwd === undefined) return { grade: action.grade, verdict: "allow", reason: "" };
  const command = shellLine((action.payload as ProgramPayload).argv);
  return judgeInAttempt(
    { ...context, mode: { role: BUILT_IN_ROLES.worker } },
    { tool: "shell", kind: "shell", command, paths: [], cwd: action.cwd },
  );
}

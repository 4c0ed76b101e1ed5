import type { Config } from "../../config/load.ts";
import { approvalSettingsOf } from "../../config/policy.ts";
import { rulesOfWaivers } from "../../core/approval.ts";
import { approvalRecord } from "../../core/approval-record.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { callOfEffect, type Effect, type EffectAction, effectApprovalOf } from "../../core/effect.ts";
import { BelayError } from "../../core/errors.ts";
import type { Ruling } from "../../core/guard-response.ts";
import { verdictOnEffect } from "../../core/risk/effect-verdict.ts";
import type { Rule } from "../../core/risk/rules.ts";
import type { Tx } from "../../store/tables.ts";
import { waiversIn } from "../approvals/rules.ts";
import { takeApproval } from "../approvals/take.ts";
import type { Runtime } from "../runtime.ts";
import { claimEffect, type EffectApprover, ownerOf, settleEffect } from "./claims.ts";
import type { EffectPort } from "./port.ts";
import { EffectWriter } from "./writer.ts";

/**
 * Effects outside any job. Their requests for approval belong to the effect itself, and outlast the process that asked.
 */
export function standaloneEffects(rt: Runtime, project: string, config: Config): EffectPort {
  const effectWriter = new EffectWriter(rt, project, config.notify);
  const { expiresMs } = approvalSettingsOf(config);
  const approver: EffectApprover = async (effect, tx) => {
    const verdict = await ruleOnEffect(rt, tx, effect, config.rules);
    if (verdict === "deny") return refuseEffect(effect, `A rule denies the effect ${effect.name}.`);
    if (verdict === "allow" || effect.approval) return { approval: effect.approval };
    const { result: request, facts } = await takeApproval(rt, tx, {
      owner: ownerOf(effect),
      effect: { id: effect.id, expiresMs },
      call: callOfEffect(effect),
      ruling: rulingOf(effect),
      mayAsk: true,
      receivers: config.notify,
    });
    const approval = effectApprovalOf(request, expiresMs);
    if (approval) return { approval, facts };
    return { answer: { type: "ask", request: approvalRecord(request, rt.clock.nowMs()), final: false }, facts };
  };
  return {
    claim: (request) =>
      effectWriter.change(request.action.id, (effect, tx) =>
        claimEffect(rt, tx, effect, request, { project, within: null, approver }),
      ),
    settle: (request) => effectWriter.change(request.id, (effect) => settleEffect(rt, effect, request)),
  };
}

export async function ruleOnEffect(
  rt: Runtime,
  tx: Tx,
  effect: Effect,
  rules: readonly Rule[],
): Promise<"allow" | "ask" | "deny"> {
  const verdict = verdictOnEffect(effect, rules);
  if (verdict !== "ask") return verdict;
  const waivers = rulesOfWaivers(await waiversIn(rt, tx, effect.project), effect.grade);
  return verdictOnEffect(effect, [...rules, ...waivers]);
}

export function rulingOf({ id, grade }: EffectAction): Ruling {
  return {
    grade: grade === "R0" ? "R1" : grade,
    verdict: "ask",
    reason: `The effect ${id} acts on the outside world, once.`,
  };
}

export function refuseEffect({ id, name, digest }: Effect, reason: string): { answer: BelayError; facts: Fact[] } {
  return { answer: new BelayError("denied", reason), facts: [{ type: "effect.refused", id, name, digest, reason }] };
}

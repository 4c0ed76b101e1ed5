import type { Effect, EffectStatus } from "../../core/effect.ts";
import { EFFECT_STATES, programResult } from "../../core/effect.ts";
import { BelayError } from "../../core/errors.ts";
import type { Grade } from "../../core/risk/effects.ts";
import { effectsInState } from "../../store/effects.ts";
import type { Runtime } from "../runtime.ts";
import { currentStatus, settled } from "./claims.ts";
import { Ledger } from "./ledger.ts";

/** An effect as `--json` gives it. */
export interface EffectRecord {
  id: string;
  name: string;
  /** `open` has not happened: it waits for approval or was denied, or is known to have failed. */
  state: EffectStatus["state"];
  grade: Grade;
  payload: unknown;
  result: unknown;
  /** Why it is unknown. */
  reason: string | null;
  approved_by: string | null;
  job: string | null;
  created_at: string;
  updated_at: string;
}

/** Those that need attention first, and within a state the newest. */
export function listEffects(
  rt: Runtime,
  project: string,
  limit: number,
  only?: EffectStatus["state"],
): Promise<EffectRecord[]> {
  return rt.store.read(async (tx) => {
    const records: EffectRecord[] = [];
    // One that is stored as running may be unknown by now.
    for (const state of EFFECT_STATES.filter(
      (each) => !only || each === only || (only === "unknown" && each === "running"),
    )) {
      for (const effect of await effectsInState(tx, project, state, limit))
        records.push(recordOfEffect(effect, await currentStatus(rt, tx, effect)));
    }
    const rank = ({ state }: EffectRecord): number => EFFECT_STATES.indexOf(state);
    return records
      .filter(({ state }) => !only || state === only)
      .sort((a, b) => rank(a) - rank(b))
      .slice(0, limit);
  });
}

/** A person's word on an effect of unknown outcome. One that was not done runs when it is next asked for. */
export function resolveEffect(
  rt: Runtime,
  project: string,
  id: string,
  outcome: { done: boolean; result?: unknown },
): Promise<EffectRecord> {
  return new Ledger(rt, project).change(id, async (effect, tx) => {
    if (!effect)
      return {
        answer: new BelayError(
          "bad_usage",
          `There is no effect \`${id}\` in this project. \`belay effects list\` shows them.`,
        ),
      };
    const { state } = await currentStatus(rt, tx, effect);
    if (state !== "unknown")
      return {
        answer: new BelayError("refused", `The effect ${id} is ${state}. Only an unknown one can be resolved.`),
      };
    const output = typeof outcome.result === "string" ? outcome.result : JSON.stringify(outcome.result);
    const result =
      effect.cwd === undefined
        ? outcome.result
        : programResult(0, Buffer.from(output === undefined ? "" : `${output}\n`));
    const status: EffectStatus = outcome.done ? { state: "done", result } : { state: "open" };
    return { ...settled(rt, effect, status, "person"), answer: recordOfEffect(effect, status) };
  });
}

function recordOfEffect(
  { id, name, grade, payload, approval, job, createdAtMs, updatedAtMs }: Effect,
  status: EffectStatus,
): EffectRecord {
  return {
    id,
    name,
    state: status.state,
    grade,
    payload,
    result: (status.state === "done" ? status.result : null) ?? null,
    reason: status.state === "unknown" ? status.why : null,
    approved_by: approval?.by.name ?? null,
    job,
    created_at: new Date(createdAtMs).toISOString(),
    updated_at: new Date(updatedAtMs).toISOString(),
  };
}

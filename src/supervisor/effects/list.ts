import { redactJson, Secrets } from "../../core/audit/redact.ts";
import { EFFECT_STATES, type Effect, type EffectStatus } from "../../core/effect.ts";
import type { Grade } from "../../core/risk/impacts.ts";
import { effectsInState } from "../../store/effects.ts";
import type { Runtime } from "../runtime.ts";
import { currentStatus } from "./status.ts";

/** An effect as `--json` gives it. */
export interface EffectRecord {
  id: string;
  name: string;
  /** `open` means that it has not happened: it waits for approval, was denied, or is known to have failed. */
  state: EffectStatus["state"];
  grade: Grade;
  payload: unknown;
  result: unknown;
  /** Why its state is `unknown`. */
  reason: string | null;
  approved_by: string | null;
  job: string | null;
  created_at: string;
  updated_at: string;
}

/** Effects that need attention come first. Within a state, the newest come first. */
export function listEffects(
  rt: Runtime,
  project: string,
  limit: number,
  only?: EffectStatus["state"],
): Promise<EffectRecord[]> {
  return rt.store.read(async (tx) => {
    const records: EffectRecord[] = [];
    // An effect that is stored as `running` may be `unknown` by now.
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

export function recordOfEffect(
  { id, name, grade, payload, approval, job, createdAtMs, updatedAtMs, secrets }: Effect,
  status: EffectStatus,
): EffectRecord {
  const { redact, redactAnswer } = new Secrets(secrets);
  return {
    id,
    name,
    state: status.state,
    grade,
    payload: redactJson(payload, redact),
    result: redactJson(status.state === "done" ? status.result : null, redactAnswer) ?? null,
    reason: status.state === "unknown" ? redact(status.why) : null,
    approved_by: approval?.by.name ?? null,
    job,
    created_at: new Date(createdAtMs).toISOString(),
    updated_at: new Date(updatedAtMs).toISOString(),
  };
}

import { type EffectStatus, programResult } from "../../core/effect.ts";
import { BelayError } from "../../core/errors.ts";
import { refuseTooDeep } from "../../core/json-depth.ts";
import type { Runtime } from "../runtime.ts";
import { settled } from "./claims.ts";
import { type EffectRecord, recordOfEffect } from "./list.ts";
import { currentStatus } from "./status.ts";
import { EffectWriter } from "./writer.ts";

/** Records what a person says about an `unknown` effect. If it was not done, it runs the next time it is asked for. */
export function resolveEffect(
  rt: Runtime,
  project: string,
  id: string,
  outcome: {
    done: boolean;
    result?: unknown;
    /** The effect's `updatedAtMs` when the person read it. If it has changed, they speak of an earlier run. */
    seenAtMs?: number | undefined;
  },
): Promise<EffectRecord> {
  refuseTooDeep(outcome.result, "The result");
  return new EffectWriter(rt, project).change(id, async (effect, tx) => {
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
    if (outcome.seenAtMs !== undefined && outcome.seenAtMs !== effect.updatedAtMs)
      return {
        answer: new BelayError(
          "refused",
          `The effect ${id} has changed since you looked, and may have run again. Look again.`,
        ),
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

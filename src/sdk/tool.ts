import { canonicalJson } from "../core/digest.ts";
import { BelayError, hasCode } from "../core/errors.ts";
import type { FailureReport } from "../core/failures/classify.ts";
import { reportOfThrown } from "../core/failures/thrown.ts";
import { refuseTooDeep } from "../core/json-depth.ts";
import type { Belay, EffectContext, ToolOptions } from "./types.ts";

export interface ToolUse<Input, Result> {
  name: string;
  input: Input;
  /** Used as the action id if the options have no `actionId`. */
  callId: string;
  signal: AbortSignal | undefined;
  waits: boolean;
  /** `effect` is absent for a tool that only reads. */
  run(input: Input, signal: AbortSignal, effect?: EffectContext): Promise<Result>;
}

/**
 * Returns the function that runs one call of a framework's tool. Inside a job, the call passes the guard first. A tool
 * that only reads then runs as a step, and any other as an effect.
 */
export function toolUser<Input, Result>(
  belay: Belay,
  options: ToolOptions<Input, Result>,
): (use: ToolUse<Input, Result>) => Promise<Result> {
  const { grade = "R2", timeoutMs, reconcile, onRequest, actionId } = options;
  if (grade === "R0" && (actionId || reconcile))
    throw new BelayError(
      "bad_usage",
      "An R0 tool only reads, and may run many times. For one that runs once without asking, leave out `grade` and add an allow rule for `effect:NAME`.",
    );
  // The action ids of effects with unknown outcome, by input. A model retries under a new call id, but means the same
  // action.
  const unknown = new Map<string, string>();

  async function act({ name, input, callId, signal, waits, run }: ToolUse<Input, Result>): Promise<Result> {
    refuseTooDeep(input, "The tool's input");
    const json = canonicalJson(input);
    const id = actionId?.(input) ?? unknown.get(json) ?? callId;
    const effect = { id, name, payload: input, grade, timeoutMs, reconcile, onRequest, signal, wait: waits };
    try {
      const result = await belay.effect(effect, (stored, context) => run(stored, context.signal, context));
      unknown.delete(json);
      return result;
    } catch (error) {
      if (hasCode(error, "effect_unknown")) unknown.set(json, id);
      throw error;
    }
  }

  return (use) => {
    const perform = (): Promise<Result> => (grade === "R0" ? read(belay, timeoutMs, use) : act(use));
    return (
      belay.job?.call({ tool: use.name, kind: grade === "R0" ? "search" : "other", input: use.input }, perform) ??
      perform()
    );
  };
}

/**
 * Only a service's passing fault is retried as a step. Any other error goes to the model, whose input may have caused
 * it.
 */
async function read<Input, Result>(
  belay: Belay,
  timeoutMs: number | undefined,
  { name, input, signal, run }: ToolUse<Input, Result>,
): Promise<Result> {
  const result = await belay.step({ name, timeoutMs, signal }, (limited) =>
    run(input, limited).then(
      (value) => ({ value }),
      (error: unknown) => (isTransient(reportOfThrown(error, 0)) ? Promise.reject(error) : { error }),
    ),
  );
  if ("error" in result) throw result.error;
  return result.value;
}

function isTransient({ status = 0, code = "" }: FailureReport): boolean {
  return (
    status >= 500 ||
    status === 429 ||
    status === 408 ||
    /^(ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EPIPE|E(HOST|NET)UNREACH|UND_ERR)/.test(code)
  );
}

import type { FailureReport } from "../core/failures/classify.ts";
import { reportOfThrown } from "../core/failures/thrown.ts";
import type { Belay, EffectContext, ToolOptions } from "./types.ts";

export interface ToolUse<Input, Result> {
  name: string;
  input: Input;
  /** Stands for the action id where the options give none. */
  callId: string;
  signal: AbortSignal | undefined;
  waits: boolean;
  /** `effect` is absent for a tool that only reads. */
  run(input: Input, signal: AbortSignal, effect?: EffectContext): Promise<Result>;
}

/** One call of a framework's tool: through the guard if there is a job, and then as a step or as an effect. */
export function useTool<Input, Result>(
  belay: Belay,
  options: ToolOptions<Input, Result>,
  use: ToolUse<Input, Result>,
): Promise<Result> {
  const { grade = "R2", timeoutMs, reconcile, onRequest, actionId } = options;
  const { name, input, signal } = use;
  const perform = (): Promise<Result> =>
    grade === "R0"
      ? read(belay, timeoutMs, use)
      : belay.effect(
          {
            id: actionId?.(input) ?? use.callId,
            name,
            payload: input,
            grade,
            timeoutMs,
            reconcile,
            onRequest,
            signal,
            wait: use.waits,
          },
          (stored, effect) => use.run(stored, effect.signal, effect),
        );
  return belay.job?.call({ tool: name, kind: grade === "R0" ? "search" : "other", input }, perform) ?? perform();
}

/** A tool that fails on the model's own input is the model's to hear of. Only a service's fault is a step's. */
async function read<Input, Result>(
  belay: Belay,
  timeoutMs: number | undefined,
  { name, input, signal, run }: ToolUse<Input, Result>,
): Promise<Result> {
  const outcome = await belay.step({ name, timeoutMs, signal }, (limited) =>
    run(input, limited).then(
      (value) => ({ value }),
      (error: unknown) => (isTransient(reportOfThrown(error, 0)) ? Promise.reject(error) : { error }),
    ),
  );
  if ("error" in outcome) throw outcome.error;
  return outcome.value;
}

function isTransient({ status = 0, code = "" }: FailureReport): boolean {
  return (
    status >= 500 ||
    status === 429 ||
    status === 408 ||
    /^(ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EPIPE|E(HOST|NET)UNREACH|UND_ERR)/.test(code)
  );
}

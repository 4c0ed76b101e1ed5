import { BelayError, messageOf } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import { asStored, type EffectRun, NotDone, performEffect } from "../supervisor/effects/perform.ts";
import { withTimeout } from "../supervisor/timeout.ts";
import type { Backend } from "./backend.ts";
import { count, positive } from "./numbers.ts";
import type { EffectContext, EffectOptions } from "./types.ts";

const TIMEOUT_MS = 60_000;

export async function runEffect<Payload, Result>(
  { host, effects }: Backend,
  options: EffectOptions<Payload, Result>,
  run: (payload: Payload, context: EffectContext) => Result | Promise<Result>,
  onStart: () => void,
): Promise<Result> {
  const { id, name = "effect", grade = "R2", signal, reconcile, onRequest } = options;
  if (typeof run !== "function")
    throw new BelayError("bad_usage", "An effect needs a function to run, after its options.");
  const timeoutMs = positive("timeoutMs", options.timeoutMs) ?? TIMEOUT_MS;
  const notDone = (cause: unknown): Error => new NotDone(messageOf(cause), { cause });
  async function ask(payload: unknown): ReturnType<NonNullable<EffectRun["reconcile"]>> {
    const asked = await withTimeout(host.clock, timeoutMs, signal, async (limited) =>
      reconcile?.(payload as Payload, { id, signal: limited }),
    );
    if ("error" in asked) throw asked.error;
    // Only a plain answer counts: a callback that returns anything else has not said that it is safe to run again.
    if (asked.value?.done === true) return { type: "done", result: asked.value.result };
    return asked.value?.done === false ? { type: "not_done" } : null;
  }
  const { result } = await performEffect(host, effects, {
    action: { id, name, grade, payload: payloadOf(options.payload) },
    timeoutMs,
    signal,
    waits: options.wait ?? true,
    async run({ payload }, limited) {
      onStart();
      return run(payload as Payload, { id, signal: limited, notDone });
    },
    reconcile: ask,
    graceMs: count("graceMs", options.graceMs),
    onRequest: (request) => onRequest?.(request.id),
  });
  return result as Result;
}

function payloadOf(payload: unknown): unknown {
  try {
    return asStored(payload) ?? null;
  } catch (cause) {
    throw cause instanceof BelayError
      ? cause
      : new BelayError("bad_usage", `An effect's payload must be JSON: ${oneLine(messageOf(cause), 100)}.`, { cause });
  }
}

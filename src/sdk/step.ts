import { BelayError } from "../core/errors.ts";
import { reportOfThrown } from "../core/failures/thrown.ts";
import { isFaultOfRequest, waitBeforeRetry } from "../core/step-policy.ts";
import { oneLine, shellLine } from "../core/text.ts";
import { classifyNow } from "../supervisor/classify.ts";
import type { LoopAttempt } from "../supervisor/runners/library.ts";
import { withTimeout } from "../supervisor/timeout.ts";
import type { Backend } from "./backend.ts";
import { breakerOf } from "./breaker.ts";
import { NestedEffects } from "./nested.ts";
import { count, positive } from "./numbers.ts";
import type { StepOptions } from "./types.ts";

const TIMEOUTS_MS = { model: 300_000, outside: 30_000 };
const RETRIES = 3;
const BACKOFF_MS = 1000;
const MAX_WAIT_MS = 60_000;

type Try<Result> = (signal: AbortSignal, effects: NestedEffects) => Promise<Result>;
type Options<Result> = Omit<StepOptions<Result>, "fallback"> & { fallback?: Try<Result> | undefined };

export async function runStep<Result>(
  backend: Backend,
  attempt: LoopAttempt | undefined,
  options: Options<Result>,
  run: Try<Result>,
): Promise<Result> {
  const { name, kind = "outside", fallback } = options;
  if (typeof name !== "string" || name === "")
    throw new BelayError("bad_usage", "A step needs a `name`, which names its breaker.");
  if (!Object.hasOwn(TIMEOUTS_MS, kind))
    throw new BelayError("bad_usage", 'A step\'s `kind` must be "model" or "outside".');
  const context = `${kind}:${name}`;
  // With a fallback, it is too early to call a person.
  const breaker = breakerOf(() => backend, context, { strategy: () => (fallback ? "skip" : "escalate") });
  const first = (await breaker.allows()) ? await tryWithRetries(backend, attempt, options, run) : null;
  if (first && "value" in first) {
    await breaker.succeeded();
    return first.value;
  }
  // A service that rejects one bad request is healthy, so its breaker must stay closed for other callers.
  if (first) await (first.ofRequest ? breaker.succeeded() : breaker.failed(first.error));
  if (fallback)
    return runStep(backend, attempt, { ...options, name: `${name}:fallback`, fallback: undefined }, fallback);
  const why = first
    ? `failed: ${oneLine(reportOfThrown(first.error, 0).text, 500).replace(/\.$/, "")}`
    : "is not tried while its breaker is open";
  const fix = first?.ofRequest
    ? "Change the request."
    : `Once that is mended: belay breaker reset --context ${shellLine([context])}`;
  throw new BelayError("needs_review", `The step ${name} ${why}. ${fix}`, { cause: first?.error });
}

/** Belay's own errors and the caller's abort are no faults of the request, and pass straight through. */
async function tryWithRetries<Result>(
  { host, classes }: Backend,
  attempt: LoopAttempt | undefined,
  options: Options<Result>,
  run: Try<Result>,
): Promise<{ value: Result } | { error: unknown; ofRequest: boolean }> {
  const { kind = "outside", signal } = options;
  const timeoutMs = positive("timeoutMs", options.timeoutMs) ?? TIMEOUTS_MS[kind];
  const limits = {
    retries: count("retries", options.retries) ?? RETRIES,
    backoffMs: positive("backoffMs", options.backoffMs) ?? BACKOFF_MS,
    maxWaitMs: MAX_WAIT_MS,
  };
  for (let failures = 1; ; failures++) {
    if (kind === "model") await attempt?.tell({ type: "start" });
    const effects = new NestedEffects();
    const tried = await withTimeout(effects.patient(host.clock), timeoutMs, signal, async (limited) =>
      run(limited, effects),
    );
    if ("value" in tried) return tried;
    await effects.settled();
    signal?.throwIfAborted();
    if (tried.error instanceof BelayError) throw tried.error;
    const report = reportOfThrown(tried.error, host.clock.nowMs());
    const failure = {
      ...classifyNow(host, kind === "model" ? { ...report, source: "provider" } : report),
      status: report.status,
    };
    const waitMs = waitBeforeRetry(kind, failure, failures, limits, classes);
    if (waitMs === null) return { error: tried.error, ofRequest: isFaultOfRequest(kind, failure) };
    if (kind === "model") await attempt?.tell({ type: "provider_wait", ms: waitMs });
    await host.clock.sleep(waitMs, signal);
    signal?.throwIfAborted();
  }
}

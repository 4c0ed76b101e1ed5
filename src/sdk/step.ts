import { BelayError } from "../core/errors.ts";
import { reportOfThrown } from "../core/failures/thrown.ts";
import { waitBeforeRetry } from "../core/step-policy.ts";
import { oneLine, shellLine } from "../core/text.ts";
import type { LoopAttempt } from "../supervisor/jobs/loop.ts";
import { classifyNow } from "../supervisor/recovery/classify.ts";
import type { Timed } from "../supervisor/timeout.ts";
import { withTimeout } from "../supervisor/timeout.ts";
import type { Backend } from "./backend.ts";
import { breakerOf } from "./breaker.ts";
import { count, positive } from "./numbers.ts";
import type { StepOptions } from "./types.ts";

const TIMEOUTS_MS = { model: 300_000, outside: 30_000 };
const RETRIES = 3;
const BACKOFF_MS = 1000;
const MAX_WAIT_MS = 60_000;

export async function runStep<Result>(
  backend: Backend,
  attempt: LoopAttempt | undefined,
  options: StepOptions<Result>,
  run: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const { name, kind = "outside", fallback } = options;
  if (typeof name !== "string" || name === "")
    throw new BelayError("bad_usage", "A step needs a `name`, which names its breaker.");
  const context = `${kind}:${name}`;
  // With a fallback, it is too early to call a person.
  const breaker = breakerOf(() => backend, context, { strategy: () => (fallback ? "skip" : "escalate") });
  const first = (await breaker.allows()) ? await tryHard(backend, attempt, options, run) : null;
  if (first && "value" in first) {
    await breaker.succeeded();
    return first.value;
  }
  if (first) await breaker.failed(first.error);
  if (fallback)
    return runStep(backend, attempt, { ...options, name: `${name}:fallback`, fallback: undefined }, fallback);
  const why = first
    ? `failed: ${oneLine(reportOfThrown(first.error, 0).text, 500).replace(/\.$/, "")}`
    : "is not tried while its breaker is open";
  const fix = `Once that is mended: belay breaker reset --context ${shellLine([context])}`;
  throw new BelayError("needs_review", `The step ${name} ${why}. ${fix}`, { cause: first?.error });
}

/** Belay's own errors and the caller's abort are no faults of the request, and pass straight through. */
async function tryHard<Result>(
  { host, classes }: Backend,
  attempt: LoopAttempt | undefined,
  options: StepOptions<Result>,
  run: (signal: AbortSignal) => Promise<Result>,
): Promise<Timed<Result>> {
  const { kind = "outside", signal } = options;
  const timeoutMs = positive("timeoutMs", options.timeoutMs) ?? TIMEOUTS_MS[kind];
  const limits = {
    retries: count("retries", options.retries) ?? RETRIES,
    backoffMs: positive("backoffMs", options.backoffMs) ?? BACKOFF_MS,
    maxWaitMs: MAX_WAIT_MS,
  };
  for (let failures = 1; ; failures++) {
    if (kind === "model") await attempt?.tell({ type: "start" });
    const tried = await withTimeout(host.clock, timeoutMs, signal, async (limited) => run(limited));
    if ("value" in tried) return tried;
    signal?.throwIfAborted();
    if (tried.error instanceof BelayError) throw tried.error;
    const report = reportOfThrown(tried.error, host.clock.nowMs());
    const failure = {
      ...classifyNow(host, kind === "model" ? { ...report, source: "provider" } : report),
      status: report.status,
    };
    const waitMs = waitBeforeRetry(kind, failure, failures, limits, classes);
    if (waitMs === null) return tried;
    if (kind === "model") await attempt?.tell({ type: "provider_wait", ms: waitMs });
    await host.clock.sleep(waitMs, signal);
    signal?.throwIfAborted();
  }
}

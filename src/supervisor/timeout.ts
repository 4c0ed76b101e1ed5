import type { Clock } from "../core/clock.ts";
import { formatDuration } from "../core/text.ts";

/** `cutOff` is a failure because the time ran out or the signal aborted, after which the work may still be going on. */
export type Timed<T> = { value: T } | { error: unknown; cutOff: boolean };

/** Returns when the time is up, whether or not the work heeds its signal. */
export async function withTimeout<T>(
  clock: Clock,
  timeoutMs: number,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<Timed<T>> {
  const [limit, over] = [new AbortController(), new AbortController()];
  const abort = (): void => limit.abort(signal?.reason);
  // A listener, since `AbortSignal.any` would leave a trace of each call on a signal that lives long.
  signal?.addEventListener("abort", abort, { signal: over.signal });
  const cutOff = new Promise<Timed<T>>((resolve) =>
    limit.signal.addEventListener("abort", () => resolve({ error: limit.signal.reason, cutOff: true })),
  );
  if (signal?.aborted) abort();
  void clock.sleep(timeoutMs, over.signal).then(() => over.signal.aborted || limit.abort(timeoutError(timeoutMs)));
  try {
    return await Promise.race([
      cutOff,
      work(limit.signal).then(
        (value) => ({ value }),
        (error: unknown) => ({ error, cutOff: false }),
      ),
    ]);
  } finally {
    over.abort(OVER);
  }
}

/** Given as a reason, which saves making an exception with a stack for each call. */
const OVER = "over";

export function timeoutError(timeoutMs: number): Error {
  return new DOMException(`It timed out after ${formatDuration(timeoutMs)}.`, "TimeoutError");
}

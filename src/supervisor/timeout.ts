import type { Clock } from "../core/clock.ts";
import { formatDuration } from "../core/text.ts";

/** Given to `abort`, which otherwise builds an exception with a stack on every call. */
const OVER = "over";

/** `cutOff` means that the time ran out or the signal aborted. The work itself may then still be running. */
export type Timed<T> = { value: T } | { error: unknown; cutOff: boolean };

/** Returns when the time is up, even if the work ignores its signal. */
export async function withTimeout<T>(
  clock: Clock,
  timeoutMs: number,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<Timed<T>> {
  const limit = new AbortController();
  const over = new AbortController();
  const abort = (): void => limit.abort(signal?.reason);
  // A listener, because `AbortSignal.any` would leak a little memory for each call on a long-lived signal.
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

export function timeoutError(timeoutMs: number): Error {
  return new DOMException(`It timed out after ${formatDuration(timeoutMs)}.`, "TimeoutError");
}

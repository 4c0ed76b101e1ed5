const FIRST_WAIT_MS = 2000;
const GROWTH = 3;
const MAX_WAIT_MS = 3_600_000;
export const GIVE_UP_MS = 24 * 3_600_000;

export interface Undelivered {
  /** Holds no address and no secret. */
  why: string;
  /** Trying again would fail in the same way. */
  permanent?: boolean;
  retryAfterMs?: number | undefined;
}

/** Null if the receiver took it. */
export function judgeResponse(status: number, retryAfter: string | undefined, nowMs: number): Undelivered | null {
  if (status >= 200 && status < 300) return null;
  const why = `it answered HTTP ${status}`;
  if (status >= 300 && status < 400) return { why: `${why}, and redirects are not followed`, permanent: true };
  if (status < 500 && status !== 408 && status !== 425 && status !== 429) return { why, permanent: true };
  const text = retryAfter?.trim() ?? "";
  const waitMs = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - nowMs;
  return { why, retryAfterMs: waitMs > 0 ? Math.min(waitMs, GIVE_UP_MS) : undefined };
}

/** When to try again after `tries` failures, of which this is the last. Null: never. */
export function nextTryMs(
  { permanent, retryAfterMs = 0 }: Undelivered,
  tries: number,
  createdAtMs: number,
  nowMs: number,
): number | null {
  const dueMs = nowMs + Math.max(retryAfterMs, Math.min(FIRST_WAIT_MS * GROWTH ** (tries - 1), MAX_WAIT_MS));
  return permanent || dueMs > createdAtMs + GIVE_UP_MS ? null : dueMs;
}

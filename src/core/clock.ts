export interface Clock {
  nowMs(): number;
  /** Resolves early, without an error, when the signal aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

/** How long an attempt, or a probe, is trusted to be alive without a sign of it. */
export const LEASE_MS = 30_000;

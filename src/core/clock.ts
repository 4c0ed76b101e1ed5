export interface Clock {
  nowMs(): number;
  /** Resolves early, without an error, when the signal aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const DAY_MS = 86_400_000;

/** How long an attempt, or a probe, is trusted to be alive without a sign of it. */
export const LEASE_MS = 30_000;

/** How often a running attempt renews its lease, and so how soon it learns that it was cancelled. */
export const BEAT_MS = 250;

/**
 * The most time that is charged between two hooks of an agent started by hand. A longer gap is most likely the person
 * being away.
 */
export const MAX_GAP_MS = 120_000;

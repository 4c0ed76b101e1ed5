export interface Clock {
  nowMs(): number;
  /** Resolves early, without an error, when the signal aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

/** How long an attempt, or a probe, is trusted to be alive without a sign of it. */
export const LEASE_MS = 30_000;

/** Where no supervisor keeps time, a longer gap between an agent's signs is most likely the person, away from a dialog. */
export const MAX_GAP_MS = 120_000;

import { LEASE_MS } from "./clock.ts";

export interface BreakerSettings {
  threshold: number;
  /** Null: only failures in a row count. */
  windowMs: number | null;
  cooldownMs: number;
  maxCooldownMs: number;
}

export const DEFAULT_BREAKER: BreakerSettings = {
  threshold: 3,
  windowMs: null,
  cooldownMs: 300_000,
  maxCooldownMs: 7_200_000,
};

export type Breaker =
  | { state: "closed"; inARow: number; recentMs: readonly number[] }
  /**
   * After `untilMs`, one caller may pass as a trial: the probe. The deadline is stored, so it needs no timer and
   * survives a restart.
   */
  | { state: "open"; errors: number; cooldownMs: number; untilMs: number }
  | { state: "half_open"; errors: number; cooldownMs: number; probe: { holder: string; expiresAtMs: number } };

export const CLOSED: Breaker = { state: "closed", inARow: 0, recentMs: [] };

export interface BreakerResult {
  /** `void` counts as neither, as when the work was cancelled. */
  outcome: "success" | "failure" | "void";
  /** Who did the work. A result without a holder is taken to be the probe's. */
  holder?: string;
}

interface BreakerView {
  state: Breaker["state"];
  /** The count that is held against the threshold. */
  errors: number;
  /** How long until a caller may pass. */
  waitMs: number;
}

/** Reads a breaker's state without starting a probe. */
export function viewBreaker(breaker: Breaker, settings: BreakerSettings, nowMs: number): BreakerView {
  if (breaker.state === "closed") {
    return {
      state: "closed",
      errors: Math.max(breaker.inARow, inWindow(breaker.recentMs, settings, nowMs).length),
      waitMs: 0,
    };
  }
  const waitMs = Math.max(0, (breaker.state === "open" ? breaker.untilMs : breaker.probe.expiresAtMs) - nowMs);
  return { state: breaker.state === "open" && waitMs > 0 ? "open" : "half_open", errors: breaker.errors, waitMs };
}

/**
 * May this caller pass? After the cooldown one caller passes as the probe. Its right expires, so that another caller
 * can probe if it dies silently.
 */
export function askBreaker(
  breaker: Breaker,
  settings: BreakerSettings,
  holder: string,
  nowMs: number,
): { breaker: Breaker; admitted: boolean } {
  if (breaker.state === "closed") return { breaker, admitted: true };
  if (viewBreaker(breaker, settings, nowMs).waitMs > 0) return { breaker, admitted: false };
  const probe = { holder, expiresAtMs: nowMs + Math.max(settings.cooldownMs, LEASE_MS) };
  return {
    breaker: { state: "half_open", errors: breaker.errors, cooldownMs: breaker.cooldownMs, probe },
    admitted: true,
  };
}

export function tellBreaker(
  breaker: Breaker,
  settings: BreakerSettings,
  { outcome, holder }: BreakerResult,
  nowMs: number,
): Breaker {
  if (breaker.state === "closed") return tellClosed(breaker, settings, outcome, nowMs);
  const errors = breaker.errors + Number(outcome === "failure");
  const isProbe =
    breaker.state === "open"
      ? holder === undefined && nowMs >= breaker.untilMs
      : (holder ?? breaker.probe.holder) === breaker.probe.holder;
  // Work that began before the breaker opened is counted, but neither closes it nor moves its deadline.
  if (!isProbe) return { ...breaker, errors };
  if (outcome === "success") return CLOSED;
  if (outcome === "void") return { state: "open", errors, cooldownMs: breaker.cooldownMs, untilMs: nowMs };
  const cooldownMs = Math.max(settings.cooldownMs, Math.min(breaker.cooldownMs * 2, settings.maxCooldownMs));
  return { state: "open", errors, cooldownMs, untilMs: nowMs + cooldownMs };
}

function tellClosed(
  breaker: Breaker & { state: "closed" },
  settings: BreakerSettings,
  outcome: BreakerResult["outcome"],
  nowMs: number,
): Breaker {
  if (outcome !== "failure") return outcome === "success" ? { ...breaker, inARow: 0 } : breaker;
  const next: Breaker = {
    state: "closed",
    inARow: breaker.inARow + 1,
    recentMs: inWindow([...breaker.recentMs, nowMs], settings, nowMs),
  };
  const { errors } = viewBreaker(next, settings, nowMs);
  const { threshold, cooldownMs } = settings;
  return errors < threshold ? next : { state: "open", errors, cooldownMs, untilMs: nowMs + cooldownMs };
}

function inWindow(timesMs: readonly number[], { windowMs }: BreakerSettings, nowMs: number): number[] {
  return windowMs === null ? [] : timesMs.filter((atMs) => nowMs - atMs <= windowMs);
}

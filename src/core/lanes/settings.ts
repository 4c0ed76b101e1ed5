import type { BreakerSettings } from "../breaker.ts";

export type TunableKind = "infra" | "evidence" | "signature";
export type BreakerKind = TunableKind | "quota" | "login";

export const BREAKER_MODES = ["enforce", "observe"] as const;

export interface LaneBreakerSettings extends BreakerSettings {
  mode: (typeof BREAKER_MODES)[number];
}

const MINUTE_MS = 60_000;
const COMMON = { threshold: 3, windowMs: 30 * MINUTE_MS, maxCooldownMs: 120 * MINUTE_MS, mode: "enforce" } as const;

export const LANE_BREAKERS: Record<TunableKind, LaneBreakerSettings> = {
  infra: { ...COMMON, cooldownMs: 45 * MINUTE_MS },
  evidence: { ...COMMON, cooldownMs: 15 * MINUTE_MS },
  signature: { ...COMMON, cooldownMs: 15 * MINUTE_MS },
};

export interface DailyCaps {
  tokens?: number | undefined;
  cost?: number | undefined;
}

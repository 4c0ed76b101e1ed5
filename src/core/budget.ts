import { budgetedTokens, type Spend } from "./spend.ts";
import { formatCount, formatDuration, formatUsd } from "./text.ts";

export const METERS = ["tokens", "time", "cost"] as const;
export type Meter = (typeof METERS)[number];

/** Tokens, milliseconds and US dollars. */
export type Amounts = Partial<Record<Meter, number>>;

export interface Budget {
  /** Exceeding one of these stops the job. */
  limits: Amounts;
  /** Exceeding one of these is only reported. */
  notices: Amounts;
  explorationLimit: number;
  subagentDepth: number;
  subagents: number;
  /** A person is watching, so a loop is only warned of. */
  personIsPresent?: true;
  /** A person has added to this child's budget, so its ancestors' limits no longer apply. */
  independent?: true;
}

export const PRESETS = {
  standard: { tokens: 100_000, timeS: 120, exploration: 3 },
  small: { tokens: 50_000, timeS: 60, exploration: 2 },
  monorepo: { tokens: 200_000, timeS: 300, exploration: 5 },
  "light-model": { tokens: 150_000, timeS: 180, exploration: 3 },
  coding: { tokens: 500_000, timeS: 7200, exploration: 3 },
} as const;

export type PresetName = keyof typeof PRESETS;

const WARNING_SHARE = 0.8;

/** More than any ordinary reply uses: 32,000 tokens, and what that much output costs on an expensive model. */
const LARGE_REPLY = { tokens: 32_000, cost: 2.5 } as const;

export interface Reading {
  meter: Meter;
  spent: number;
  limit: number;
}

/** Where usage is unknown this is a lower bound, which is still enough to stop on. */
export function spentOn(meter: Meter, spend: Spend): number {
  return { tokens: budgetedTokens(spend.tokens), time: spend.timeMs, cost: spend.costUsd }[meter];
}

function readings(limits: Amounts, spend: Spend): Reading[] {
  return METERS.flatMap((meter) => {
    const limit = limits[meter];
    return limit === undefined ? [] : [{ meter, spent: spentOn(meter, spend), limit }];
  });
}

export function exceeded(limits: Amounts, spend: Spend): Reading[] {
  return readings(limits, spend).filter(({ spent, limit }) => spent > limit);
}

/** Limits with nothing left for new work. Zero left is not unlimited. */
export function usedUp(limits: Amounts, spend: Spend): Reading[] {
  return readings(limits, spend).filter(({ spent, limit }) => spent >= limit);
}

export function nearlyUsedUp(limits: Amounts, spend: Spend): Reading[] {
  return readings(limits, spend).filter(({ spent, limit }) => spent >= limit * WARNING_SHARE);
}

/** Whether a reply that has not been counted yet could have crossed a limit. If not, no hook need wait for its usage. */
export function isNearLimit(limits: Amounts, spend: Spend): boolean {
  return readings(limits, spend).some(({ meter, spent, limit }) => {
    if (meter === "time") return false;
    return spent >= limit * WARNING_SHARE || limit - spent <= LARGE_REPLY[meter];
  });
}

/**
 * Adds `extra` to the limits. Any overshoot is forgiven, so all of `extra` can be spent. A meter with no limit gets
 * one.
 */
export function extend(budget: Budget, spend: Spend, extra: Amounts): Budget {
  const limits = { ...budget.limits };
  for (const { meter, spent, limit: amount } of readings(extra, spend)) {
    limits[meter] = Math.max(limits[meter] ?? 0, spent) + amount;
  }
  return { ...budget, limits };
}

export function formatAmount(meter: Meter, amount: number): string {
  if (meter === "tokens") return `${formatCount(amount)} tokens`;
  return meter === "time" ? formatDuration(amount) : formatUsd(amount);
}

export function formatReading({ meter, spent, limit }: Reading): string {
  const used = meter === "tokens" ? formatCount(spent) : formatAmount(meter, spent);
  return `${used} of ${formatAmount(meter, limit)}${meter === "cost" ? " (estimated)" : ""}`;
}

export function formatAmounts(amounts: Amounts): string[] {
  return METERS.flatMap((meter) => (amounts[meter] === undefined ? [] : [formatAmount(meter, amounts[meter])]));
}

/**
 * The budget of an agent started by hand. Only limits that somebody set apply. A meter with a notice has a default
 * limit, which is dropped.
 */
export function budgetByHand(budget: Budget): Budget {
  const set = METERS.filter((meter) => budget.notices[meter] === undefined);
  return {
    ...budget,
    limits: Object.fromEntries(set.map((meter) => [meter, budget.limits[meter]])),
    personIsPresent: true,
  };
}

import type { ReplyUsage, TokenCounts } from "./events.ts";

export interface Spend {
  tokens: TokenCounts;
  /** Unknown is not zero: the counts are a total only while this is `read`, and a lower bound otherwise. */
  usage: "none" | "read" | "unreadable";
  costUsd: number;
  /** Some reply had no price, and no bill has covered it since. */
  unpriced: boolean;
  /** The agents' own cost figures, by conversation. */
  bills: Readonly<Record<string, number>>;
  timeMs: number;
}

export const NO_TOKENS: TokenCounts = { input: 0, cacheWrite: 0, cacheRead: 0, output: 0 };

export const NO_SPEND: Spend = { tokens: NO_TOKENS, usage: "none", costUsd: 0, unpriced: false, bills: {}, timeMs: 0 };

export function combineTokens(a: TokenCounts, b: TokenCounts, combine: (a: number, b: number) => number): TokenCounts {
  return {
    input: combine(a.input, b.input),
    cacheWrite: combine(a.cacheWrite, b.cacheWrite),
    cacheRead: combine(a.cacheRead, b.cacheRead),
    output: combine(a.output, b.output),
  };
}

/** Cache reads are left out: a healthy run re-reads its whole context with every reply. */
export function budgetedTokens({ input, cacheWrite, output }: TokenCounts): number {
  return input + cacheWrite + output;
}

export function knownTokens(spend: Spend): number | null {
  return spend.usage === "read" ? budgetedTokens(spend.tokens) : null;
}

export function knownCostUsd(spend: Spend): number | null {
  return spend.usage === "read" && !spend.unpriced ? spend.costUsd : null;
}

/** The fullest of two reports of one reply. */
export function mergeReply(charged: ReplyUsage | null, report: ReplyUsage): ReplyUsage {
  if (!charged) return report;
  const costs = [charged.costUsd, report.costUsd].filter((cost) => cost !== null);
  return {
    ...report,
    tokens: combineTokens(charged.tokens, report.tokens, Math.max),
    costUsd: costs.length > 0 ? Math.max(...costs) : null,
  };
}

/** Adds what `report` says beyond what was already `charged` for the same reply. */
export function charge(spend: Spend, charged: ReplyUsage | null, report: ReplyUsage): Spend {
  const merged = mergeReply(charged, report);
  const added = combineTokens(merged.tokens, charged?.tokens ?? NO_TOKENS, (now, before) => now - before);
  return {
    ...spend,
    tokens: combineTokens(spend.tokens, added, (a, b) => a + b),
    usage: spend.usage === "none" ? "read" : spend.usage,
    costUsd: spend.costUsd + (merged.costUsd ?? 0) - (charged?.costUsd ?? 0),
    unpriced: spend.unpriced || (merged.costUsd === null && budgetedTokens(added) + added.cacheRead > 0),
  };
}

export function applyBill(spend: Spend, conversation: string, usd: number): Spend {
  const bills = { ...spend.bills, [conversation]: Math.max(usd, spend.bills[conversation] ?? 0) };
  const billed = Object.values(bills).reduce((sum, each) => sum + each, 0);
  return { ...spend, bills, costUsd: Math.max(spend.costUsd, billed), unpriced: false };
}

import type { ReplyUsage } from "./events.ts";
import { matchesWildcard } from "./risk/wildcard.ts";

const TOKENS_PER_RATE = 1_000_000;

/** US dollars for a million tokens of each kind. */
interface Rates {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWriteHour: number;
}

/** A person's own price for the models whose names match. `*` in the pattern stands for any text. */
export interface ModelPrice {
  pattern: string;
  rates: Rates;
}

/** What a reply is priced by. */
export type Metered = Required<Pick<ReplyUsage, "tokens" | "hourCacheWrite">>;

/** The list prices that come with Belay. */
export interface PriceTable {
  /** Null for a model that the table lacks. */
  costOf(model: string, reply: Metered): number | null;
  /** The model in the table whose rate is the best guess for this one. */
  substituteFor(model: string | null): string;
}

export interface Pricing {
  own: readonly ModelPrice[];
  table: PriceTable;
  /** No reply may go uncharged, as when a cost limit or a daily cap depends on the figure. */
  mayGuess: boolean;
}

/** The agent's own figure stands. Then come the person's prices, list prices, and last a similar model's rate. */
export function priceReply({ listedUsd, ...reply }: ReplyUsage, { own, table, mayGuess }: Pricing): ReplyUsage {
  if (reply.costUsd !== null) return reply;
  const { model, tokens } = reply;
  const metered = { tokens, hourCacheWrite: Math.min(reply.hourCacheWrite ?? 0, tokens.cacheWrite) };
  const rates = model === null ? null : ownRates(own, model);
  if (rates) return { ...reply, costUsd: costAt(rates, metered) };
  const listed = listedUsd ?? (model === null ? null : table.costOf(model, metered));
  if (listed !== null || !mayGuess) return { ...reply, costUsd: listed };
  const pricedAs = table.substituteFor(model);
  return { ...reply, costUsd: table.costOf(pricedAs, metered), pricedAs };
}

export function describeGuess(model: string | null, pricedAs: string): string {
  if (model === null) return `A reply names no model, so it is charged at the rate of ${pricedAs}.`;
  return `No price is known for ${model}, so it is charged at the rate of ${pricedAs}. Set its own price under \`prices\` in belay.yaml.`;
}

export function describesGuess(text: string): boolean {
  return text.includes(", so it is charged at the rate of ");
}

/** An agent's own bill is at list prices, so it says nothing of a model that the person has priced. */
export function isAtOwnPrices(prices: readonly ModelPrice[], models: readonly string[]): boolean {
  return models.some((model) => ownRates(prices, model) !== null);
}

/** The most exact pattern wins, so `gpt-6-luna` is an exception to `gpt-*` wherever it stands in the file. */
function ownRates(prices: readonly ModelPrice[], model: string): Rates | null {
  const names = [model.toLowerCase(), bareModelName(model)];
  const matching = prices.filter(({ pattern }) => names.some((name) => matchesWildcard(pattern.toLowerCase(), name)));
  const [best] = matching.sort((a, b) => exactnessOf(b.pattern) - exactnessOf(a.pattern));
  return best?.rates ?? null;
}

/** A whole name beats any pattern with a `*`. Among those, the one that spells out more of the name wins. */
function exactnessOf(pattern: string): number {
  return pattern.includes("*") ? pattern.replaceAll("*", "").length : Number.MAX_SAFE_INTEGER;
}

/** The vendor's own name for a model, without what Bedrock, a gateway or a CLI puts around it. */
export function bareModelName(model: string): string {
  const afterRoute = model.toLowerCase().replace(/^.*\//, "");
  const afterVendor = afterRoute.replace(/^(?:[a-z-]+\.){1,2}(?=[a-z])/, "");
  return afterVendor.replace(/(?:-v\d+:\d+|\[\w+\]|@\w+)+$/, "");
}

function costAt(rates: Rates, { tokens, hourCacheWrite }: Metered): number {
  const total =
    tokens.input * rates.input +
    tokens.output * rates.output +
    tokens.cacheRead * rates.cacheRead +
    (tokens.cacheWrite - hourCacheWrite) * rates.cacheWrite +
    hourCacheWrite * rates.cacheWriteHour;
  return total / TOKENS_PER_RATE;
}

import type { AgentEvent, TokenCounts } from "../core/events.ts";

/** An estimate in US dollars at list prices, or null for a model that the bundled table lacks. */
export type Pricer = (model: string | null, tokens: TokenCounts) => number | null;

export async function loadPricer(): Promise<Pricer> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  return (model, { input, cacheWrite, cacheRead, output }) => {
    if (!model) return null;
    const usage = {
      input_tokens: input + cacheWrite + cacheRead,
      cache_write_tokens: cacheWrite,
      cache_read_tokens: cacheRead,
      output_tokens: output,
    };
    return calcPrice(usage, model)?.total_price ?? null;
  };
}

export function priced(events: readonly AgentEvent[], price: Pricer | null): AgentEvent[] {
  return events.map((each) =>
    each.type === "usage" && price
      ? { ...each, reply: { ...each.reply, costUsd: price(each.reply.model, each.reply.tokens) } }
      : each,
  );
}

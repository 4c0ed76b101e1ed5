import type { AgentEvent, TokenCounts } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { budgetedTokens, combineTokens, NO_TOKENS } from "../../core/spend.ts";

/** Reads usage from the records of one conversation, whether they come from the stream or from a transcript. */
export class UsageReader {
  readonly #replies = new Map<string, TokenCounts>();

  /** An `assistant` record. There is one for each content block, and the stream's has a placeholder for output. */
  reply(record: JsonObject): AgentEvent[] {
    const message = objectOf(record.message);
    const model = stringOf(message.model) ?? null;
    if (model === "<synthetic>") return [];
    const id = stringOf(message.id);
    const reported = countsOf(objectOf(message.usage), [
      "input_tokens",
      "cache_creation_input_tokens",
      "cache_read_input_tokens",
      "output_tokens",
    ]);
    if (id === undefined || !reported)
      return [{ type: "usage_unreadable", reason: "Claude Code reports it in a form that Belay does not know" }];
    const before = this.#replies.get(id);
    const tokens = combineTokens(before ?? NO_TOKENS, reported, Math.max);
    this.#replies.set(id, tokens);
    if (before && JSON.stringify(before) === JSON.stringify(tokens)) return [];
    const hourCacheWrite = countOf(objectOf(objectOf(message.usage).cache_creation).ephemeral_1h_input_tokens);
    return [
      { type: "usage", reply: { id, model, tokens, ...(hourCacheWrite ? { hourCacheWrite } : {}), costUsd: null } },
    ];
  }

  /**
   * A `cost-state` record, which totals the whole conversation. Only what no reply accounts for is added: compaction
   * and other side requests are in no transcript.
   */
  summary(record: JsonObject, conversation: string): AgentEvent[] {
    const models = Object.keys(objectOf(record.modelUsage));
    const totals = Object.values(objectOf(record.modelUsage)).map(
      (usage) =>
        countsOf(objectOf(usage), [
          "inputTokens",
          "cacheCreationInputTokens",
          "cacheReadInputTokens",
          "outputTokens",
        ]) ?? NO_TOKENS,
    );
    const tokens = combineTokens(sum(totals), sum(this.#replies.values()), (total, seen) => Math.max(0, total - seen));
    const usd = record.hasUnknownModelCost === false ? countOf(record.totalCostUSD) : undefined;
    const events: AgentEvent[] = [];
    if (budgetedTokens(tokens) > 0) {
      // Their cost comes with the bill, if there is one.
      const costUsd = usd === undefined ? null : 0;
      const model = models.length === 1 ? (models[0] ?? null) : null;
      events.push({ type: "usage", reply: { id: `${conversation}:side`, model, tokens, costUsd } });
    }
    if (usd !== undefined) events.push({ type: "bill", conversation, usd, models });
    return events;
  }
}

function sum(all: Iterable<TokenCounts>): TokenCounts {
  return [...all].reduce((total, each) => combineTokens(total, each, (a, b) => a + b), NO_TOKENS);
}

function countsOf(
  usage: JsonObject,
  keys: readonly [input: string, cacheWrite: string, cacheRead: string, output: string],
): TokenCounts | null {
  const [input, cacheWrite = 0, cacheRead = 0, output] = keys.map((key) => countOf(usage[key]));
  return input === undefined || output === undefined ? null : { input, cacheWrite, cacheRead, output };
}

import { randomUUID } from "node:crypto";
import type { AgentEvent, ReplyUsage, TokenCounts } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { budgetedTokens, combineTokens } from "../../core/spend.ts";

const UNKNOWN_FORMAT: AgentEvent = {
  type: "usage_unreadable",
  reason: "Gemini CLI reports it in a form that Belay does not know",
};

/** Reads usage from recorded replies. Their ids last, so one that is read again after a resume is charged once. */
export class UsageReader {
  readonly #replies = new Map<string, ReplyUsage>();

  get hasCounts(): boolean {
    return this.#replies.size > 0;
  }

  reply(record: JsonObject): AgentEvent[] {
    // The CLI also records words of its own as replies, and the counts of a real one may come with a later copy.
    if (record.tokens === undefined || record.tokens === null) return [];
    const counts = objectOf(record.tokens);
    const [input, output, cached = 0, thoughts = 0, tool = 0] = ["input", "output", "cached", "thoughts", "tool"].map(
      (key) => countOf(counts[key]),
    );
    const id = stringOf(record.id);
    if (id === undefined || input === undefined || output === undefined) return [UNKNOWN_FORMAT];
    const tokens = tokensOf(input + tool, cached, output + thoughts);
    if (JSON.stringify(this.#replies.get(id)?.tokens) === JSON.stringify(tokens)) return [];
    const reply = { id, model: stringOf(record.model) ?? null, tokens, costUsd: null };
    this.#replies.set(id, reply);
    return [{ type: "usage", reply }];
  }

  /** What the closing `stats` hold beyond the replies: routing, compression and other requests are in no transcript. */
  remainder(stats: JsonObject): AgentEvent[] {
    const replies = [...this.#replies.values()];
    const models = objectOf(stats.models);
    const namesAgree = Object.keys(models).length > 0 && replies.every(({ model }) => model && model in models);
    const totals: [string | null, unknown][] = namesAgree ? Object.entries(models) : [[null, stats]];
    return totals.flatMap(([model, counts]): AgentEvent[] => {
      const [total, input, cached = 0] = ["total_tokens", "input_tokens", "cached"].map((key) =>
        countOf(objectOf(counts)[key]),
      );
      if (total === undefined || input === undefined) return [UNKNOWN_FORMAT];
      const seen = replies.filter((reply) => model === null || reply.model === model);
      // Thinking shows only in the total.
      const left = seen.reduce(
        (rest, { tokens }) => combineTokens(rest, tokens, (a, b) => a - b),
        tokensOf(input, cached, total - input),
      );
      if (budgetedTokens(left) <= 0) return [];
      const tokens = combineTokens(left, left, (count) => Math.max(0, count));
      return [{ type: "usage", reply: { id: randomUUID(), model, tokens, costUsd: null } }];
    });
  }
}

/** Gemini counts cached tokens as part of the input. */
function tokensOf(input: number, cached: number, output: number): TokenCounts {
  return { input: Math.max(0, input - cached), cacheWrite: 0, cacheRead: cached, output };
}

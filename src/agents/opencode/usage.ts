import { randomUUID } from "node:crypto";
import type { AgentEvent } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, stringOf } from "../../core/json.ts";

const NO_COUNTS: AgentEvent = { type: "usage_unreadable", reason: "OpenCode reports no token counts for a reply" };

/** Reads usage from the model's finished messages. The CLI sends each of them more than once. */
export class UsageReader {
  readonly #sinceMs: number;
  readonly #seen = new Set<string>();
  readonly #models = new Set<string>();
  /** The CLI prices each reply alone, so the bill is this reader's own sum. */
  readonly #bill = randomUUID();
  #billedUsd = 0;

  constructor(sinceMs: number) {
    this.#sinceMs = sinceMs;
  }

  read(message: JsonObject): AgentEvent[] {
    const id = String(message.id);
    // A fork of a conversation copies its messages under new ids.
    const isEarlier = Number(objectOf(message.time).created) < this.#sinceMs;
    if (isEarlier || this.#seen.has(id)) return [];
    const counts = objectOf(message.tokens);
    const cache = objectOf(counts.cache);
    const tokens = {
      input: countOf(counts.input) ?? 0,
      cacheWrite: countOf(cache.write) ?? 0,
      cacheRead: countOf(cache.read) ?? 0,
      output: (countOf(counts.output) ?? 0) + (countOf(counts.reasoning) ?? 0),
    };
    // The CLI gives zeros where a provider gave nothing.
    if (Object.values(tokens).every((count) => count === 0)) return message.error ? [] : [NO_COUNTS];
    this.#seen.add(id);
    const model = stringOf(message.modelID) ?? null;
    return [{ type: "usage", reply: { id, model, tokens, costUsd: null } }, ...this.#addToBill(model, message.cost)];
  }

  /** A cost of zero may only mean that the CLI knows no price. */
  #addToBill(model: string | null, usd: unknown): AgentEvent[] {
    if (model === null || typeof usd !== "number" || usd <= 0) return [];
    this.#models.add(model);
    this.#billedUsd += usd;
    return [{ type: "bill", conversation: this.#bill, usd: this.#billedUsd, models: [...this.#models] }];
  }
}

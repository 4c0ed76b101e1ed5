import type { AgentEvent } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, stringOf } from "../../core/json.ts";

const NO_COUNTS: AgentEvent = { type: "usage_unreadable", reason: "OpenCode reports no token counts for a reply" };

/** Reads usage from the model's finished messages. The CLI sends each of them more than once. */
export class UsageReader {
  readonly #sinceMs: number;
  readonly #seen = new Set<string>();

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
    // A cost of zero may only mean that the CLI knows no price.
    const price = typeof message.cost === "number" && message.cost > 0 ? { listedUsd: message.cost } : {};
    return [{ type: "usage", reply: { id, model, tokens, costUsd: null, ...price } }];
  }
}

import type { AgentEvent } from "../../core/events.ts";
import { countOf, isObject, type JsonObject, objectOf } from "../../core/json.ts";
import { usageOf } from "./records.ts";

const COUNTS = ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];

/**
 * The usage of one thread. Today's Codex writes a `token_usage_record` for each reply, and a `token_count` after it.
 * Older releases write only the `token_count`, which has the thread's running total and the last reply's share of it.
 */
export class PastUsage {
  /** Every running total that this thread has reached. A subagent that is forked from it begins with copies of them. */
  readonly #totals = new Set<string>();
  /** Undefined if the record that names the thread was lost. */
  readonly #thread: string | undefined;
  #previous: JsonObject = {};
  #hasRecords = false;
  #replies = 0;

  constructor(thread: string | undefined) {
    this.#thread = thread;
  }

  /** The latest running total, as text that can be compared. */
  total(): string {
    return keyOf(this.#previous);
  }

  hasReached(total: string): boolean {
    return this.#totals.has(total);
  }

  record(payload: JsonObject): AgentEvent[] {
    const isCounted = !this.#hasRecords && this.#totals.has(keyOf(objectOf(payload.thread_token_usage)));
    const isCopy = this.#thread !== undefined && (payload.thread_id ?? this.#thread) !== this.#thread;
    this.#hasRecords = true;
    return isCounted || isCopy ? [] : [usageOf(payload)];
  }

  /** `parent` is the usage of the thread whose history this record may be a copy of. */
  count(payload: JsonObject, model: string | undefined, parent: PastUsage | undefined): AgentEvent[] {
    // An event without `info` only reports rate limits. The first releases put the last reply's counts in the payload.
    const info = "input_tokens" in payload ? { last_token_usage: payload } : payload.info;
    if (info === null || info === undefined) return [];
    const { total_token_usage: stated, last_token_usage: last } = objectOf(info);
    const previous = this.#previous;
    const total = isObject(stated) ? stated : combine(previous, objectOf(last), (a, b) => a + b);
    const key = keyOf(total);
    this.#previous = total;
    this.#totals.add(key);
    if (this.#hasRecords) return [];
    if (!isObject(stated) && !isObject(last)) return [usageOf({})];
    // The event is written again whenever the rate limits or the size of the context change.
    if (key === keyOf(previous) || parent?.hasReached(key)) return [];
    // The reply's own counts come first: a total is inherited by a fork, and starts again after some resumes.
    const usage = isObject(last) ? last : growth(previous, total);
    // When the context overflows, Codex overwrites both with its size, and no reply was made.
    if (usage.input_tokens === 0 && usage.output_tokens === 0) return [];
    return [usageOf({ response_id: `${this.#thread} ${this.#replies++}`, model, usage })];
  }
}

function keyOf(total: JsonObject): string {
  return COUNTS.map((name) => countOf(total[name]) ?? 0).join("/");
}

/** A total that has fallen has started again from zero. */
function growth(previous: JsonObject, total: JsonObject): JsonObject {
  const difference = combine(total, previous, (a, b) => a - b);
  return Object.values(difference).some((count) => count < 0) ? total : difference;
}

function combine(a: JsonObject, b: JsonObject, operation: (a: number, b: number) => number): Record<string, number> {
  return Object.fromEntries(COUNTS.map((name) => [name, operation(countOf(a[name]) ?? 0, countOf(b[name]) ?? 0)]));
}

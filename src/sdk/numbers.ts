import { BelayError } from "../core/errors.ts";
import { countOf, objectOf } from "../core/json.ts";

/** Rejects NaN too, which is easy to pass by accident and would be a limit that is never reached. */
export function positive(name: string, value: number | undefined): number | undefined {
  if (value === undefined || (Number.isFinite(value) && value > 0)) return value;
  throw new BelayError("bad_usage", `\`${name}\` must be a number above zero, not ${value}.`);
}

export function count(name: string, value: number | undefined): number | undefined {
  if (value === undefined || (Number.isSafeInteger(value) && value >= 0)) return value;
  throw new BelayError("bad_usage", `\`${name}\` must be a whole number, 0 or more, not ${value}.`);
}

/** From the usage as Anthropic's API gives it. The frameworks pass that on, and have no field of their own for this. */
export function hourCacheWritesIn(rawUsage: unknown): number | undefined {
  return countOf(objectOf(objectOf(rawUsage).cache_creation).ephemeral_1h_input_tokens);
}

import { z } from "zod";
import type { ModelPrice } from "../core/prices.ts";
import { name, quantity, requiredQuantity } from "./fields.ts";
import { RATE } from "./quantities.ts";

const ratesSchema = z.strictObject(
  {
    input: requiredQuantity(RATE, "The price of fresh input tokens."),
    output: requiredQuantity(RATE, "The price of output tokens."),
    cache_read: quantity(RATE, "The price of tokens read from the cache. By default, the same as `input`."),
    cache_write: quantity(RATE, "The price of tokens written to the cache. By default, the same as `input`."),
    cache_write_1h: quantity(
      RATE,
      "The price of cache writes that last an hour. By default, the same as `cache_write`.",
    ),
  },
  "must be a map of prices for a million tokens, such as { input: 3, output: 15 }",
);

export const pricesSchema = z
  .record(name, ratesSchema, "must be a map of model names to their prices")
  .nullish()
  .describe(
    "Your own prices for cost estimates, by model name. `*` in a name stands for any text. By default, Belay uses list prices.",
  );

export function pricesOf(settings: z.output<typeof pricesSchema>): ModelPrice[] {
  return Object.entries(settings ?? {}).map(([pattern, given]) => {
    const { input, output } = given;
    const cacheWrite = given.cache_write ?? input;
    const cacheRead = given.cache_read ?? input;
    const rates = { input, output, cacheRead, cacheWrite, cacheWriteHour: given.cache_write_1h ?? cacheWrite };
    return { pattern: pattern.trim(), rates };
  });
}

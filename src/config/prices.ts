import { z } from "zod";
import type { ModelPrice } from "../core/prices.ts";
import { name, quantity, requiredQuantity } from "./fields.ts";
import { RATE } from "./quantities.ts";

const ratesSchema = z.strictObject(
  {
    input: requiredQuantity(RATE, "US dollars for a million fresh input tokens."),
    output: requiredQuantity(RATE, "US dollars for a million output tokens."),
    cache_read: quantity(RATE, "The same for tokens read from the cache. By default, the price of input."),
    cache_write: quantity(RATE, "The same for tokens written to the cache. By default, the price of input."),
    cache_write_1h: quantity(RATE, "The same for cache writes that last an hour. By default, `cache_write`."),
  },
  "must be a map of prices for a million tokens, such as { input: 3, output: 15 }",
);

export const pricesSchema = z
  .record(name, ratesSchema, "must be a map of model names to their prices")
  .nullish()
  .describe("Your own prices, by model name. `*` stands for any text.");

export function pricesOf(settings: z.output<typeof pricesSchema>): ModelPrice[] {
  return Object.entries(settings ?? {}).map(([pattern, given]) => {
    const { input, output } = given;
    const cacheWrite = given.cache_write ?? input;
    const cacheRead = given.cache_read ?? input;
    const rates = { input, output, cacheRead, cacheWrite, cacheWriteHour: given.cache_write_1h ?? cacheWrite };
    return { pattern: pattern.trim(), rates };
  });
}

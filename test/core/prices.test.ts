import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadPriceTable } from "../../src/agents/price-table.ts";
import { pricesOf, pricesSchema } from "../../src/config/prices.ts";
import { priceReply } from "../../src/core/prices.ts";
import { NO_TOKENS } from "../../src/core/spend.ts";

const table = await loadPriceTable();
const TOKENS = { ...NO_TOKENS, input: 100_000 };

function priced(model, { own = {}, mayGuess = true, ...reply } = {}) {
  const unpriced = { id: "a", model, tokens: TOKENS, costUsd: null, ...reply };
  const { costUsd, pricedAs } = priceReply(unpriced, { own: pricesOf(own), table, mayGuess });
  return { usd: costUsd === null ? null : Number(costUsd.toFixed(6)), pricedAs };
}

describe("list prices", () => {
  test.each([
    ["claude-sonnet-4-6", 0.3],
    ["claude-opus-5-5[1m]", 0.4],
    ["claude-sonnet-4-5@20250929", 0.3],
    ["us.anthropic.claude-sonnet-4-6", 0.33],
    ["eu.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.33],
    ["arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-6", 0.33],
    ["bedrock/us.anthropic.claude-sonnet-4-6", 0.33],
    ["anthropic/claude-sonnet-4.6", 0.3],
    ["openrouter/anthropic/claude-sonnet-4.6", 0.3],
    ["models/gemini-2.5-pro", 0.125],
    ["qwen/qwen3-coder", 0.022],
  ])("100,000 input tokens of %s cost $%d", (model, usd) => {
    expect(priced(model, { mayGuess: false })).toEqual({ usd, pricedAs: undefined });
  });

  test("cache writes that last an hour cost more", () => {
    const tokens = { ...NO_TOKENS, cacheWrite: 100_000 };
    expect(priced("claude-opus-5-5", { tokens }).usd).toBe(0.5);
    expect(priced("claude-opus-5-5", { tokens, hourCacheWrite: 40_000 }).usd).toBe(0.62);
  });

  test("the agent's own figure stands", () => {
    expect(priced("claude-opus-5-5", { costUsd: 0, own: { "*": { input: 1, output: 1 } } }).usd).toBe(0);
  });
});

describe("a model without a price", () => {
  test.each([
    ["gpt-6.3-astra", "gpt-6-astra"],
    ["gpt-6.2-sol", "gpt-6.1-sol"],
    ["gpt-6.1-terra", "gpt-5.6-terra"],
    ["claude-opus-5-6", "claude-opus-5-5"],
    ["global.anthropic.claude-opus-5-6-v1:0", "claude-opus-5-5"],
    ["anthropic/claude-sonnet-5.6", "claude-sonnet-5-5"],
    ["gemini-3-flash", "gemini-3.8-flash"],
    ["claude-epic-6", "claude-fable-5-1"],
    ["gemini-5-neon", "gemini-4-argon"],
    ["my-local-model", "gpt-6-astra"],
    [null, "gpt-6-astra"],
  ])("%s is charged as %s under a limit, and is unknown otherwise", (model, pricedAs) => {
    expect(priced(model)).toEqual({ usd: priced(pricedAs).usd, pricedAs });
    expect(priced(model, { mayGuess: false }).usd).toBeNull();
  });

  test("no name goes uncharged under a limit", () => {
    const parts = fc.constantFrom("claude", "gpt", "gemini", "opus", "x", "7", "v2", "us.", "/", "-", "-", "[1m]", "@");
    const names = fc.oneof(
      fc.string(),
      fc.array(parts).map((each) => each.join("")),
    );
    fc.assert(
      fc.property(names, (name) => void expect(priced(name).usd).toBeGreaterThan(0)),
      { seed: 15, numRuns: 300 },
    );
  });
});

describe("a person's own prices", () => {
  const own = {
    "gpt-*": { input: 1, output: 2 },
    "GPT-6-luna": { input: 0, output: 0 },
    "claude-sonnet-4-6": { input: 2, output: 10, cache_read: 0.5, cache_write: 3, cache_write_1h: 4 },
  };

  test("replace the list price and the guess, and the most exact pattern wins", () => {
    const usd = ["gpt-5.5", "gpt-6.3-astra", "openai/gpt-6-luna"].map((model) => priced(model, { own }));
    expect(usd).toEqual([{ usd: 0.1 }, { usd: 0.1 }, { usd: 0 }]);
  });

  test("a whole name beats a longer pattern", () => {
    const own = { "gpt-5*": { input: 0.1, output: 1 }, "gpt-5": { input: 10, output: 50 } };
    expect(priced("gpt-5", { own }).usd).toBe(1);
  });

  test.each([0.000003, "0.000015", 3e-7])("refuse %s, which is the price of one token", (input) => {
    const { error } = pricesSchema.safeParse({ a: { input, output: 15 } });
    expect(error.issues).toMatchObject([{ path: ["a", "input"], message: expect.stringContaining("of one token") }]);
  });

  test.each([0, 0.005])("accept a price as low as %s", (input) => {
    expect(pricesSchema.parse({ a: { input, output: 15 } }).a.input).toBe(input);
  });

  test("charge each kind of token at its rate, which for the cache is that of input unless it is set", () => {
    const reply = { tokens: { input: 1e6, output: 1e6, cacheRead: 1e6, cacheWrite: 2e6 }, hourCacheWrite: 1e6, own };
    expect(priced("us.anthropic.claude-sonnet-4-6", reply).usd).toBe(2 + 10 + 0.5 + 3 + 4);
    expect(priced("gpt-5.5", reply).usd).toBe(1 + 2 + 1 + 1 + 1);
  });
});

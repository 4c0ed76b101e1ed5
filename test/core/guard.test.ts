import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { extend, isNearLimit } from "../../src/core/budget.ts";
import { resultOf } from "../../src/core/calls.ts";
import {
  budgetedTokens,
  charge,
  knownCostUsd,
  knownTokens,
  mergeReply,
  NO_SPEND,
  NO_TOKENS,
} from "../../src/core/spend.ts";
import { makeGuard, repeat, shell, spawn } from "../kit/guard.ts";

describe("budgets", () => {
  it("count fresh input, cache writes and output, but not cache reads", () => {
    const job = makeGuard({ token_budget_per_task: 100 });
    job.spend({ input: 30, cacheWrite: 30, output: 40, cacheRead: 1_000_000 });
    job.step(shell("ls"), "a");
    expect([knownTokens(job.job.spend), job.signal]).toEqual([100, null]);
    job.spend({ output: 1 });
    expect(job.send({ type: "call", call: shell("ls") }).verdict).toBe("stop");
  });

  it("give one notice at the standard value and stop at the coding value, when nothing was set", () => {
    const job = makeGuard();
    repeat(5, (n) => [job.spend({ input: 100_000 }), job.pass(100_000), job.step(shell(`make ${n}`), `${n}`)]);
    expect(job.signal).toBe(null);
    expect(job.notices).toEqual([
      expect.stringContaining("200,000 of 100,000 tokens"),
      expect.stringContaining("3m20s of 2m"),
    ]);
    job.spend({ input: 1 });
    job.step(shell("make"), "");
    expect(job.signal).toBe("tokens");
  });

  it("warn the agent once, at 80%", () => {
    const job = makeGuard({ token_budget_per_task: 1000 });
    repeat(10, (n) => [job.spend({ input: 100 }), job.step(shell(`make ${n}`), `${n}`)]);
    expect(job.warnings).toEqual([{ step: 8, text: expect.stringContaining("800 of 1,000 tokens") }]);
    expect(job.notices).toEqual([]);
  });

  it("stop an agent that only talks", () => {
    const job = makeGuard({ token_budget_per_task: 1000 });
    expect([1, 2, 3].map(() => job.spend({ output: 600 }).verdict)).toEqual(["allow", "allow", "stop"]);
  });

  it("refuse a third child when two have spent what was left", () => {
    const job = makeGuard({ token_budget_per_task: 100_000 });
    for (const input of [40_000, 30_000, 30_000]) job.spend({ input });
    expect([job.send({ type: "call", call: spawn() }).verdict, job.signal]).toEqual(["stop", "tokens"]);
  });

  it("show unreadable usage as unknown, warn once, and keep the other limits", () => {
    const [timed, looping] = [makeGuard({ time_budget_seconds: 1000 }), makeGuard()];
    for (const job of [timed, looping]) {
      job.spend({ input: 5 }, 1);
      repeat(2, () => job.send({ type: "usage_unreadable", reason: "new format" }));
      expect([knownTokens(job.job.spend), knownCostUsd(job.job.spend), job.notices.length]).toEqual([null, null, 1]);
    }
    timed.pass(1001);
    repeat(10, () => looping.step(shell("false"), "", false));
    expect([timed.signal, looping.signal]).toEqual(["time", "loop"]);
  });

  it("do not take an unpriced model for a free one, until the agent's bill comes", () => {
    const job = makeGuard({ cost_budget_per_session: 1 });
    job.spend({ input: 5 });
    expect(knownCostUsd(job.job.spend)).toBeNull();
    repeat(2, () => job.send({ type: "bill", conversation: "c", usd: 0.25 }));
    expect(knownCostUsd(job.job.spend)).toBe(0.25);
  });

  it("say once at which rate a model without a price is charged", () => {
    const job = makeGuard({ cost_budget_per_session: 1 });
    const reply = { id: "a", model: "gpt-9", tokens: { ...NO_TOKENS, input: 5 }, costUsd: 0.1, pricedAs: "gpt-8" };
    repeat(2, () => job.send({ type: "usage", reply, charged: null }));
    expect(job.notices).toEqual([expect.stringMatching(/^No price is known for gpt-9, .* the rate of gpt-8\./)]);
  });

  it("forgive an overshoot when more is added", () => {
    const spend = { ...NO_SPEND, tokens: { ...NO_TOKENS, input: 150 }, timeMs: 10, costUsd: 2 };
    const { limits } = extend({ limits: { tokens: 100, time: 50 } }, spend, { tokens: 20, time: 5, cost: 1 });
    expect(limits).toEqual({ tokens: 170, time: 55, cost: 3 });
  });

  it("charge each reply once, whatever the order and number of its reports", () => {
    const report = fc.record({ id: fc.constantFrom("a", "b", "c"), output: fc.nat(1000) });
    const property = fc.property(fc.array(report), (reports) => {
      const charged = {};
      let spend = NO_SPEND;
      for (const { id, output } of reports) {
        const reply = { id, model: null, tokens: { ...NO_TOKENS, output }, costUsd: output };
        spend = charge(spend, charged[id] ?? null, reply);
        charged[id] = mergeReply(charged[id] ?? null, reply);
      }
      const highest = (id) => Math.max(0, ...reports.filter((each) => each.id === id).map(({ output }) => output));
      const total = highest("a") + highest("b") + highest("c");
      expect([budgetedTokens(spend.tokens), spend.costUsd]).toEqual([total, total]);
    });
    fc.assert(property, { seed: 4 });
  });
});

describe("subagents", () => {
  const refusal = (call, turn) => ({ type: "result", call, result: resultOf("denied", { ok: false, turn }) });

  it("are capped in number across the tree, and spawns refused together are one try", () => {
    const job = makeGuard({ max_subagents: 6, max_subagent_depth: 2 });
    const children = ["a", "b", "c"].map((id) => spawn({ id, depth: 1 }));
    const asked = [
      ...Array(3).fill(spawn()),
      ...children.flatMap((call) =>
        Array(5)
          .fill(0)
          .map((_, n) => ({ ...call, input: n })),
      ),
    ];
    const refused = asked.filter((call) => job.send({ type: "call", call }).verdict === "deny");
    for (const call of refused) job.send(refusal(call, "first"));
    expect([asked.length - refused.length, job.signal]).toEqual([6, null]);
  });

  it("are capped in depth, and the third refused try stops the job", () => {
    const job = makeGuard({ max_subagent_depth: 2 });
    const call = spawn({ id: "deep", depth: 2 });
    const signals = ["one", "two", "three"].map((turn) => {
      expect(job.send({ type: "call", call }).reason).toContain("depth 2");
      job.send(refusal(call, turn));
      return job.signal;
    });
    expect(signals).toEqual([null, null, "fan_out"]);
  });
});

it("a stop is a latch: no later event is allowed, on any thread", () => {
  const job = makeGuard();
  repeat(6, () => job.step(shell("false"), "", false));
  const later = [
    { type: "start" },
    { type: "call", call: { ...shell("ls"), subagent: { id: "other", depth: 1 } } },
    { type: "tick", elapsedMs: 1 },
  ];
  expect(later.map((event) => job.send(event).verdict)).toEqual(["stop", "stop", "stop"]);
});

it.each([
  { limits: { tokens: 500_000 }, tokens: 399_999, isNear: false },
  { limits: { tokens: 500_000 }, tokens: 400_000, isNear: true },
  { limits: { tokens: 50_000 }, tokens: 17_999, isNear: false },
  { limits: { tokens: 50_000 }, tokens: 18_000, isNear: true },
  { limits: { tokens: 20_000 }, tokens: 0, isNear: true },
  { limits: { tokens: 500_000, cost: 5 }, costUsd: 2.49, isNear: false },
  { limits: { tokens: 500_000, cost: 5 }, costUsd: 2.5, isNear: true },
  { limits: { time: 1000 }, timeMs: 999, isNear: false },
  { limits: {}, tokens: 9_000_000, isNear: false },
])("a job is near a limit with a fifth or one large reply left: %j", ({ limits, tokens = 0, isNear, ...more }) => {
  expect(isNearLimit(limits, { ...NO_SPEND, tokens: { ...NO_TOKENS, output: tokens }, ...more })).toBe(isNear);
});

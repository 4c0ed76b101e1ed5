import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { launchSettings } from "../../src/agents/claude/settings.ts";
import { StreamReader } from "../../src/agents/claude/stream.ts";
import { Transcripts } from "../../src/agents/claude/transcripts.ts";
import { UsageReader } from "../../src/agents/claude/usage.ts";
import { charge, mergeReply, NO_SPEND } from "../../src/core/spend.ts";
import { ROOT, tempFolder } from "../kit/project.ts";

const FIXTURES = join(ROOT, "test/fixtures/claude");
const reader = () => new UsageReader();

function totalOf(events) {
  const charged = {};
  let spend = NO_SPEND;
  for (const { reply } of events.filter(({ type }) => type === "usage")) {
    spend = charge(spend, charged[reply.id] ?? null, reply);
    charged[reply.id] = mergeReply(charged[reply.id] ?? null, reply);
  }
  return spend.tokens;
}

it("counts one message once, from several records, a torn line, a second reading and a closing summary", () => {
  const file = join(tempFolder(), "session.jsonl");
  const usage = { input_tokens: 10, cache_creation_input_tokens: 200, cache_read_input_tokens: 3000 };
  const line = (output) =>
    `${JSON.stringify({ type: "assistant", message: { id: "m", content: "한글", usage: { ...usage, output_tokens: output } } })}\n`;
  const last = Buffer.from(line(150));
  const tear = last.indexOf("한") + 1;
  const transcripts = new Transcripts(file, reader());
  const events = [line(2) + line(2), last.subarray(0, tear), last.subarray(tear)].flatMap((piece) => {
    appendFileSync(file, piece);
    return transcripts.read();
  });
  const restarted = reader();
  events.push(...new Transcripts(file, restarted).read());
  const modelUsage = {
    any: { inputTokens: 10, cacheCreationInputTokens: 200, cacheReadInputTokens: 3000, outputTokens: 150 },
  };
  events.push(...restarted.summary({ modelUsage }, "session"));
  expect(totalOf(events)).toEqual({ input: 10, cacheWrite: 200, cacheRead: 3000, output: 150 });
});

it("adds a recorded subagent's transcript, and matches the CLI's own total", () => {
  const usage = reader();
  const transcripts = new Transcripts(join(FIXTURES, "transcripts/11111111-2222-4333-8444-555555555555.jsonl"), usage);
  expect(totalOf(transcripts.read())).toEqual({ input: 63, cacheWrite: 6300, cacheRead: 63_000, output: 630 });
  expect(usage.summary(transcripts.summary, "c")).toEqual([
    { type: "bill", conversation: "c", usd: 0.056952, models: ["claude-opus-5-6"] },
  ]);
  expect(transcripts.depthOf("a0a1a316d677be8c6")).toBe(1);
});

it("charges what only the summary shows, such as compaction", () => {
  const events = reader().summary(
    { modelUsage: { a: { inputTokens: 5, outputTokens: 7 } }, hasUnknownModelCost: true, totalCostUSD: 1 },
    "c",
  );
  expect([totalOf(events), events.length]).toEqual([{ input: 5, cacheWrite: 0, cacheRead: 0, output: 7 }, 1]);
});

it("reports a usage format that it does not know", () => {
  expect(reader().reply({ message: { id: "m", usage: { tokens: { in: 5 } } } })).toMatchObject([
    { type: "usage_unreadable" },
  ]);
});

it.each([
  ["subagent-then-resume", "answered"],
  ["api-429", "failed"],
  ["sigint", "failed"],
  ["hook-stopped", "failed"],
  ["max-turns", "failed"],
])("reads the recorded ending of %s as %s", (name, type) => {
  const stream = new StreamReader(reader());
  for (const line of readFileSync(join(FIXTURES, `${name}.jsonl`), "utf8").split("\n")) stream.read(line);
  expect(stream.report().outcome.type).toBe(type);
});

it("does not widen a user's own list of hook addresses", () => {
  const urls = (user) =>
    launchSettings({ endpoint: { url: "http://127.0.0.1:1", token: "t" } }, [user]).allowedHttpHookUrls;
  expect([urls({}), urls({ allowedHttpHookUrls: [] })]).toEqual([["*"], ["http://127.0.0.1:1/*"]]);
});

import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { callOf } from "../../src/agents/codex/calls.ts";
import { codex } from "../../src/agents/codex/index.ts";
import { installedHooks } from "../../src/agents/codex/installed-hooks.ts";
import { billingOf } from "../../src/agents/codex/settings.ts";
import { originOf } from "../../src/agents/hooks.ts";
import { patchOf } from "../kit/codex.ts";
import { ROOT, tempFolder } from "../kit/project.ts";

const fixture = (name) => join(ROOT, "test/fixtures/codex", `${name}.jsonl`);
const linesOf = (name) => readFileSync(fixture(name), "utf8").trim().split("\n");
const ofType = (events, type) => events.filter((each) => each.type === type);
const tokensOf = (events) => ofType(events, "usage").map(({ reply }) => reply.tokens);
const EXIT = { code: 1, signal: null };

/** Recorded payloads, pointed at the recorded transcripts. */
function hooksOf(run) {
  const [main, subagent] = [fixture(`${run}/transcript`), fixture(`${run}/transcript-subagent`)];
  return linesOf(`${run}/hooks`).map((line) => {
    const payload = JSON.parse(line);
    if (payload.agent_transcript_path) return { ...payload, transcript_path: main, agent_transcript_path: subagent };
    return { ...payload, transcript_path: payload.agent_id ? subagent : main };
  });
}

function open() {
  const home = tempFolder();
  return codex.open({ lane: { args: [] }, cwd: home, env: { HOME: home }, brief: "Go.", message: null });
}

const readerByHand = (sinceMs = 0) => installedHooks.openReader({ sinceMs, isNearLimit: () => false });

function transcript(id) {
  const file = join(tempFolder(), "rollout.jsonl");
  const add = (type, payload, timestamp) => appendFileSync(file, `${JSON.stringify({ timestamp, type, payload })}\n`);
  add("session_meta", { id });
  const prompt = { hook_event_name: "UserPromptSubmit", session_id: id, cwd: "/p", transcript_path: file };
  return { add, prompt };
}

const counts = ([input_tokens, cached_input_tokens, output_tokens]) => ({
  input_tokens,
  cached_input_tokens,
  output_tokens,
});
const used = (thread_id, turn_id, own, total) => [
  "token_usage_record",
  { thread_id, turn_id, response_id: turn_id, usage: counts(own), thread_token_usage: counts(total) },
];

it("charges a resumed thread and its fork only for their own replies", async () => {
  const earlier = [...used("a", "first", [5000, 4000, 300], [5000, 4000, 300]), "2026-01-01T10:00:00.000Z"];
  const resumed = used("a", "second", [3000, 2500, 200], [8000, 6500, 500]);
  const thread = transcript("a");
  for (const record of [earlier, resumed, resumed]) thread.add(...record);
  const reader = readerByHand(Date.parse("2026-01-01T10:00:01.000Z"));
  const usage = ofType((await reader.read(thread.prompt)).observations, "usage");
  // The guard charges each id once.
  expect([...new Map(usage.map(({ reply }) => [reply.id, reply.tokens])).values()]).toEqual([
    { input: 500, cacheWrite: 0, cacheRead: 2500, output: 200 },
  ]);
  expect(reader.poll()).toEqual([]);

  const fork = transcript("b");
  for (const record of [earlier, resumed, used("b", "third", [400, 300, 50], [8400, 6800, 550])]) fork.add(...record);
  const own = [{ input: 100, cacheWrite: 0, cacheRead: 300, output: 50 }];
  expect(tokensOf((await readerByHand().read(fork.prompt)).observations)).toEqual(own);
  expect(tokensOf((await (await open()).hook(fork.prompt)).observations)).toEqual(own);
});

it("counts a recorded subagent, which the CLI's own total leaves out", async () => {
  const running = await open();
  const [live, byHand] = [[], []];
  const reader = readerByHand();
  for (const payload of hooksOf("subagent").filter((each) => !/^(Session|Stop)/.test(each.hook_event_name))) {
    live.push(...(await running.hook(payload)).observations);
    byHand.push(...(await reader.read(payload)).observations);
  }
  const input = (events) => tokensOf(events).reduce((sum, tokens) => sum + tokens.input + tokens.cacheRead, 0);
  expect([input(live), input(byHand)]).toEqual([15_000, 15_000]);
  expect(ofType(live, "result").map(({ call }) => [call.kind, call.subagent?.depth])).toEqual([
    ["spawn", undefined],
    ["shell", 1],
    ["wait", undefined],
  ]);
  expect(ofType(live, "tasks").map((each) => each.live.length)).toEqual([1, 0]);
});

it("reports usage in an unknown form, or none at all, as unreadable", async () => {
  const thread = transcript("a");
  thread.add("token_usage_record", { response_id: "r", usage: { prompt: 5 } });
  expect((await (await open()).hook(thread.prompt)).observations[0].type).toBe("usage_unreadable");
  const running = await open();
  for (const line of linesOf("subagent/stream")) running.line(line, "stdout");
  const report = running.finish(EXIT);
  expect([report.answer, report.observations.map(({ type }) => type)]).toEqual(["Done.", ["usage_unreadable"]]);
});

it("is not at work until the model has replied", async () => {
  const running = await open();
  const working = linesOf("subagent/stream").map((line) => running.line(line, "stdout") && running.isWorking());
  expect(working.indexOf(true)).toBe(4);
});

it("excuses counted retries only, and gives a provider's error its fields", async () => {
  const waits = (session, name) =>
    ofType(
      linesOf(name).flatMap((line) => session.line(line, "stdout")),
      "provider_wait",
    ).map(({ ms }) => ms);
  expect(waits(await open(), "api-refused/stream")).toEqual([]);
  const [running, thread] = [await open(), transcript("a")];
  await running.hook(thread.prompt);
  expect(waits(running, "api-401/stream")).toEqual([200, 400, 800, 1600, 3200]);
  const codex_error_info = { http_connection_failed: { http_status_code: 401 } };
  thread.add("event_msg", { type: "task_complete", error: { codex_error_info } });
  expect(running.finish(EXIT).outcome.fault).toMatchObject({
    source: "provider",
    status: 401,
    code: "http_connection_failed",
  });
});

it("finds every path of a patch, and the call's own folder", () => {
  const command = patchOf(
    "*** Add File: a b",
    "+*** Add File: text",
    "  *** Delete File: /c\r",
    "*** Update File: d",
    "*** Move to: ../e",
  );
  expect(callOf({ tool_name: "apply_patch", tool_input: { command }, cwd: "/p/sub" }, 1)).toMatchObject({
    kind: "edit",
    paths: ["a b", "/c", "d", "../e"],
    cwd: "/p/sub",
  });
});

it("takes no MCP tool for a harmless one", () => {
  const kinds = ["update_plan", "clocksleep", "mcp__demo__wait"].map((tool_name) => callOf({ tool_name }, 1).kind);
  expect(kinds).toEqual(["search", "wait", "other"]);
  expect(callOf(hooksOf("mcp")[3], 1)).toMatchObject({ tool: "mcp__demo__ping", kind: "other", input: { fail: true } });
});

it.each([
  "--ephemeral",
  "resume",
  "-s",
  "-C/x",
  "--cd=x",
  "--disable=hooks",
  "hooks",
  "-chooks.state={}",
  "features.hooks=false",
])("refuses the lane argument %s", (arg) => expect(codex.laneProblem({ args: ["--oss", arg] })?.text).toContain(arg));

it("accepts other lane arguments", () => {
  expect(
    codex.laneProblem({ args: ["-c", "model_reasoning_effort=high", "-c", "features.apps=false", "-p", "ci"] }),
  ).toBeNull();
});

it("names the account that pays, and a setting that turns hooks off", () => {
  const [root, env] = [tempFolder(), { CODEX_HOME: tempFolder() }];
  writeFileSync(join(env.CODEX_HOME, "auth.json"), '{"tokens":{}}');
  expect([billingOf(env), billingOf({ ...env, CODEX_API_KEY: "k" })]).toEqual([
    "your ChatGPT login",
    "an API key (CODEX_API_KEY)",
  ]);
  writeFileSync(join(env.CODEX_HOME, "config.toml"), 'model_provider = "own"\n[features]\nhooks = false # off\n');
  expect([billingOf(env), installedHooks.hookProblem(root, env)]).toEqual([
    expect.stringContaining("own"),
    expect.stringContaining("config.toml"),
  ]);
  mkdirSync(join(root, ".codex"));
  writeFileSync(join(root, ".codex/config.toml"), "features.hooks = true\n");
  expect(installedHooks.hookProblem(root, env)).toBeNull();
});

it("reads a hand-started session's results with their exit codes", async () => {
  const reader = readerByHand();
  const results = [];
  for (const payload of hooksOf("basic")) results.push(...ofType((await reader.read(payload)).observations, "result"));
  expect(results.map(({ call, result }) => [call.kind, result.ok])).toEqual([
    ["shell", true],
    ["shell", false],
    ["shell", true],
    ["edit", true],
    // This command carried the next patch, and Codex reports only the patch's end.
    ["shell", true],
    ["edit", true],
  ]);
});

it("gives a hand-started session no decision but a denial, which is also how it asks", async () => {
  const hook = await readerByHand().read(installedHooks.probe("git push", "/p"));
  expect(hook.asks).toMatchObject({ call: { kind: "shell", command: "git push", cwd: "/p" } });
  expect(hook.reply({ verdict: "pass" })).toEqual({});
  const denied = (text) => ({
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: expect.stringMatching(text),
    },
  });
  expect(hook.reply({ verdict: "ask", reason: "It pushes." })).toEqual(denied(/^It pushes\..*ask the user to run it/));
  expect(hook.reply({ verdict: "stop", reason: "A loop." })).toEqual(denied(/end your turn/));
  expect(installedHooks.reply("PreToolUse", { verdict: "deny", reason: "" })).toEqual(denied(/\w/));
  expect(() => originOf({})).toThrow("session_id");
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { callOf, resultFrom } from "../../src/agents/gemini/calls.ts";
import { GeminiHooks } from "../../src/agents/gemini/hooks.ts";
import { gemini } from "../../src/agents/gemini/index.ts";
import { installedHooks } from "../../src/agents/gemini/installed-hooks.ts";
import { billingOf } from "../../src/agents/gemini/settings.ts";
import { retryWait, StreamReader } from "../../src/agents/gemini/stream.ts";
import { UsageReader } from "../../src/agents/gemini/usage.ts";
import { actionDigest } from "../../src/core/approval.ts";
import { makeProject, ROOT } from "../kit/project.ts";

const FIXTURES = join(ROOT, "test/fixtures/gemini");
const linesOf = (name) =>
  readFileSync(join(FIXTURES, `${name}.jsonl`), "utf8")
    .trim()
    .split("\n");
const HOOKS = ["basic-hooks", "mcp-hooks"].flatMap(linesOf).map((line) => JSON.parse(line));
const hookOf = (event) => HOOKS.find((each) => each.hook_event_name === event);
const call = (tool_name, tool_input) => callOf({ tool_name, tool_input, cwd: "/p" });

it("gives each recorded call and its result the same action", () => {
  const digests = (event) =>
    HOOKS.filter((each) => each.hook_event_name === event).map((each) => actionDigest(callOf(each)));
  expect(digests("AfterTool").length).toBeGreaterThan(8);
  expect(digests("AfterTool").sort()).toEqual(digests("BeforeTool").sort());
});

it.each([
  ["run_shell_command", { command: "ls", dir_path: "src" }, { kind: "shell", command: "ls", cwd: "/p/src" }],
  ["run_shell_command", { command: "serve # it", is_background: true }, { command: "{ serve # it\n} &" }],
  ["read_file", { file_path: "a", start_line: 5, end_line: 9 }, { kind: "read", paths: ["a"], range: [5, 9] }],
  ["read_file", { file_path: "a" }, { range: [1, 2000] }],
  ["read_many_files", { include: [".env", "b"] }, { kind: "search", paths: [".env", "b"] }],
  ["list_directory", { dir_path: "src" }, { kind: "list", paths: ["src"] }],
  ["glob", { pattern: "**/*" }, { kind: "list", paths: ["."] }],
  ["invoke_agent", { agent_name: "generalist" }, { kind: "spawn" }],
  ["write_todos", { todos: [] }, { kind: "search" }],
  ["brand_new_tool", {}, { kind: "other" }],
])("translates %s %j", (tool, input, expected) => {
  expect(call(tool, input)).toMatchObject(expected);
});

it("leaves an edit's instruction out, and names an MCP tool as the other agents do", () => {
  const edit = { file_path: "a", old_string: "x", new_string: "y" };
  expect(call("replace", { ...edit, instruction: "Fix it" }).input).toEqual(edit);
  expect(callOf(HOOKS.find((each) => each.mcp_context))).toMatchObject({ kind: "other", tool: "mcp__demo__ping" });
});

it("reads a command's exit code, and not its process ids or its own words", () => {
  const result = (text, returnDisplay, pid = 1) =>
    resultFrom(call("run_shell_command", { command: "x" }), {
      llmContent: `<untrusted_context>\nOutput: ${text}\nProcess Group PGID: ${pid}\n</untrusted_context>`,
      returnDisplay,
    });
  expect(result("no\nExit Code: 3", "no")).toMatchObject({ ok: false, outputHead: "no\nExit Code: 3" });
  expect(result("(empty)\nExit Code: 1", "Command exited with code: 1").ok).toBe(false);
  expect(result("log\nExit Code: 3", "log\nExit Code: 3").ok).toBe(true);
  expect(result("(empty)", "")).toMatchObject({ ok: true, outputDigest: null });
  expect(result("same", "same", 1)).toEqual(result("same", "same", 2));
});

it("marks a subagent's call, reports its denial once, and keeps a warning until the model can hear it", async () => {
  const hooks = new GeminiHooks({ sinceMs: 0 });
  await hooks.read({ hook_event_name: "BeforeAgent", cwd: "/p" });
  const record = (status) =>
    hooks.calls.record({
      subagent: "helper",
      reply: { id: "m", toolCalls: [{ id: "c", name: "run_shell_command", args: { command: "ls" }, status }] },
    });
  record("scheduled");
  const asked = await hooks.read(installedHooks.probe("ls", "/p"));
  expect(asked.consequences({ verdict: "deny", reason: "No." })).toMatchObject([
    { call: { subagent: { id: "helper", depth: 1 } }, result: { ok: false, turn: "m" } },
  ]);
  record("error");
  const request = await hooks.read({ hook_event_name: "BeforeModel" });
  expect([request.observations, request.reply({ verdict: "allow", warning: "Careful." })]).toEqual([[], {}]);
  expect((await hooks.read(hookOf("AfterTool"))).reply({ verdict: "allow" })).toMatchObject({
    hookSpecificOutput: { additionalContext: "Careful." },
  });
});

it.each([
  ["subagent", 0, { type: "answered" }],
  ["loop-same", 0, { type: "failed", reason: expect.stringContaining("Loop detected") }],
  ["after-stop", 0, { type: "failed", reason: "Gemini CLI ended early. S2" }],
  ["max-turns", 53, { type: "failed", reason: expect.stringContaining("ended early") }],
  ...[401, 429, 500].map((status) => [
    `api-${status}`,
    status % 256,
    { type: "failed", reason: expect.any(String), fault: { text: expect.any(String), source: "provider", status } },
  ]),
])("reads the ending of %s", (name, code, outcome) => {
  const stream = new StreamReader();
  for (const line of linesOf(name)) stream.read(line);
  expect(stream.report({ code, signal: null }, true).outcome).toEqual(outcome);
});

it("excuses the time spent on retries", () => {
  const lines = [
    "Attempt 1 failed: slow down. Retrying after 5200ms...",
    "Attempt 2 failed with status 500. Retrying with backoff... _ApiError",
    "Attempt 10 failed: slow down. Max attempts reached",
  ];
  expect(lines.flatMap(retryWait).map(({ ms }) => ms)).toEqual([5200, 7000]);
});

it("reports counts in an unknown form as unreadable", () => {
  const usage = new UsageReader();
  const events = [...usage.reply({ id: "m", tokens: { prompt: 5 } }), ...usage.remainder({ tokens: 5 })];
  expect(events.map(({ type }) => type)).toEqual(["usage_unreadable", "usage_unreadable"]);
});

it("refuses lane arguments that defeat supervision, however they are spelled", () => {
  const refused = (arg) => gemini.laneProblem({ args: [arg] }) !== null;
  expect(["--skip-trust", "--approvalMode=plan", "-ds", "-o=text", "--"].filter((arg) => !refused(arg))).toEqual([]);
  expect(["--policy=mine.toml", "-d", "-e", "--include-directories", "src"].filter(refused)).toEqual([]);
});

it("names the account that pays, from the settings before the environment", () => {
  const { dir, env, write } = makeProject({ env: { GEMINI_API_KEY: "dummy" } });
  expect(billingOf(dir, env)).toBe("an API key (GEMINI_API_KEY)");
  write("../user/.gemini/settings.json", '/* Mine. */ {"security":{"auth":{"selectedType":"oauth-personal"}}}');
  expect(billingOf(dir, env)).toBe("your Google login");
});

describe("started by hand", () => {
  const read = (payload) => installedHooks.openReader({ sinceMs: 0, isNearLimit: () => false }).read(payload);

  it("reads recorded hooks, and refuses what it cannot read", async () => {
    const events = ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"];
    expect(Object.keys(installedHooks.handlers({ gate: "g", report: "r" }, 1000))).toEqual(events);
    const turns = events.map(
      (event) => installedHooks.turnOf(hookOf(event) ?? { ...hookOf("SessionEnd"), hook_event_name: event })?.type,
    );
    expect(turns).toEqual(["ready", "prompt", undefined, undefined, "end", "end"]);
    expect((await read(hookOf("BeforeTool"))).asks.call.tool).toBe(hookOf("BeforeTool").tool_name);
    expect((await read(hookOf("AfterTool"))).observations.at(-1).type).toBe("result");
    await expect(read({ ...hookOf("BeforeTool"), tool_input: "ls" })).rejects.toThrow("does not name");
  });

  it("gives no decision on a pass, and denies instead of asking", async () => {
    const { reply } = await read(installedHooks.probe("git push", "/p"));
    expect(reply({ verdict: "pass" })).toEqual({});
    expect(reply({ verdict: "ask", reason: "It pushes." })).toEqual({
      decision: "deny",
      reason: expect.stringMatching(/^It pushes.*ask the person to run it/),
    });
    expect(reply({ verdict: "stop", reason: "Enough." })).toMatchObject({ decision: "deny", continue: false });
    expect((await read(hookOf("AfterAgent"))).reply({ verdict: "deny", reason: "No." })).not.toHaveProperty("decision");
  });

  it("counts a conversation and its subagent once, with thinking and without cached input", async () => {
    const reader = installedHooks.openReader({ sinceMs: 0, isNearLimit: () => false });
    const { observations: events } = await reader.read({
      ...hookOf("AfterAgent"),
      session_id: JSON.parse(linesOf("subagent")[0]).session_id,
      transcript_path: join(FIXTURES, "chats/session.jsonl"),
    });
    const total = (key) => events.reduce((sum, { reply }) => sum + reply.tokens[key], 0);
    expect(["input", "cacheRead", "output"].map(total)).toEqual([6000, 4000, 280]);
    expect(reader.poll()).toEqual([]);
  });

  it("says what keeps installed hooks from running", () => {
    const { base, dir, env, write } = makeProject();
    const problemWith = (file, settings) => {
      write(file, JSON.stringify(settings));
      return installedHooks.hookProblem(dir, env);
    };
    const trust = "../user/.gemini/trustedFolders.json";
    expect(problemWith(trust, { [base]: "TRUST_FOLDER", [dir]: "DO_NOT_TRUST" })).toContain("does not trust");
    expect(problemWith(trust, { [base]: "TRUST_FOLDER" })).toBeNull();
    expect(problemWith(".gemini/settings.json", { hooksConfig: { enabled: false } })).toContain("turns off");
    expect(problemWith(".gemini/settings.json", { hooksConfig: { disabled: ["belay"] } })).toContain("disables");
    expect(problemWith(".gemini/settings.json", [])).toContain("not a JSON object");
  });
});

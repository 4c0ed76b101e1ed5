import { expect, it } from "vitest";
import { jsonLines, readBack, saved } from "../kit/older-transcripts.ts";

const COMMON = { sessionId: "s", cwd: "/project" };
const said = (content, more = {}) => ({ ...COMMON, type: "user", message: { content }, ...more });
const SUMMARY = { type: "summary", summary: "Earlier work", leafUuid: "u" };

/** A reply of 100 tokens with one call, and the call's result. */
function step(id, name, input, { output = id, parentUuid, ...more } = {}) {
  const usage = { input_tokens: 90, output_tokens: 10 };
  const message = { id, usage, content: [{ type: "tool_use", id, name, input }] };
  return [
    { ...COMMON, type: "assistant", uuid: id, parentUuid, message, ...more },
    said([{ type: "tool_result", tool_use_id: id, content: output }], { uuid: `${id}-end`, parentUuid: id, ...more }),
  ];
}

const runOf = (...records) => readBack(...saved({ "s.jsonl": jsonLines([said("Go"), ...records]) })).runs[0];

it.each([
  { name: "MultiEdit", input: { file_path: "/etc/hosts", edits: [] }, is: { kind: "edit", paths: ["/etc/hosts"] } },
  { name: "LS", input: { path: "/project/src" }, is: { kind: "list", paths: ["/project/src"] } },
  { name: "Task", input: { prompt: "x" }, is: { tool: "Agent", kind: "spawn" } },
  { name: "NotebookRead", input: { notebook_path: "a.ipynb" }, is: { kind: "read", paths: ["a.ipynb"] } },
  { name: "BashOutput", input: { bash_id: "1" }, is: { kind: "wait" } },
  { name: "KillShell", input: { shell_id: "1" }, is: { tool: "TaskStop" } },
  { name: "Bash", input: "ls", is: { unread: true } },
])("$name is one step: $is", ({ name, input, is }) => {
  expect(runOf(...step("a", name, input)).calls).toMatchObject([is]);
});

it("subagents in the session's own file are told apart, so that five who read one file are no loop", () => {
  const helpers = ["a", "b", "c", "d", "e"];
  const starts = helpers.map((name) => said("Look", { isSidechain: true, uuid: name, parentUuid: null }));
  const options = (name) => ({ isSidechain: true, parentUuid: name, output: "     1→text" });
  const reads = helpers.flatMap((name) => step(`${name}1`, "Read", { file_path: "/project/x" }, options(name)));
  const run = runOf(...step("t", "Task", {}), ...starts, ...reads);
  expect(run).toMatchObject({ stop: null, tokens: 600, gaps: [] });
  expect(run.calls.map(({ subagent }) => subagent?.id)).toEqual([undefined, ...helpers]);
});

it("a subagent's file beside the session's belongs to its run, and another session's does not", () => {
  const helper = (agentId, sessionId) =>
    step(agentId, "Bash", { command: agentId }, { isSidechain: true, agentId, sessionId });
  const files = saved({
    "s.jsonl": jsonLines([said("Go"), ...step("t", "Task", {})]),
    "agent-own.jsonl": jsonLines(helper("own", "s"), 5),
    "agent-other.jsonl": jsonLines(helper("other", "gone"), 5),
  });
  expect(readBack(...files).runs).toMatchObject([
    { id: "s:1", tokens: 200, calls: [{ kind: "spawn" }, { command: "own" }], gaps: [] },
    { id: "other:1", tokens: 100 },
  ]);
});

it("a subagent with no transcript is noted", () => {
  expect(runOf(...step("t", "Task", {})).gaps).toEqual(["missing_subagents"]);
});

it("a tool that the provider ran is counted apart", () => {
  const [reply] = step("a", "web_search", {});
  reply.message.content[0].type = "server_tool_use";
  expect(runOf(reply)).toMatchObject({ steps: 0, unhooked: 1 });
});

it("a file may begin with hundreds of summaries, or hold nothing else", () => {
  const files = saved({
    "s.jsonl": jsonLines([...Array(300).fill(SUMMARY), said("Go"), ...step("a", "Bash", { command: "ls" })]),
    "summaries.jsonl": jsonLines([SUMMARY]),
  });
  expect(readBack(...files)).toMatchObject({ runs: [{ steps: 1, workspace: "/project" }], skipped: [] });
});

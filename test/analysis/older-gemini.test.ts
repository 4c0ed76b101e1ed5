import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { gemini, jsonLines, readBack, saved, timeAt } from "../kit/older-transcripts.ts";

const { document, prompt, reply, use, shell } = gemini;
const MESSAGES = [
  prompt(0, "하나"),
  reply(2, shell("ls")),
  reply(5),
  prompt(60, "Two"),
  reply(62, shell("make", { code: 2 })),
];
const asLines = (messages) => jsonLines([{ sessionId: "s", projectHash: "0" }, ...messages]);
const runOf = (...replies) => readBack(...saved({ "s.json": document([prompt(0, "Go"), ...replies]) })).runs[0];

it.each([
  { form: "as the CLI wrote it", text: document(MESSAGES) },
  { form: "on one line", text: JSON.stringify(JSON.parse(document(MESSAGES))) },
  { form: "with a BOM and CRLF", text: `\ufeff${document(MESSAGES).replaceAll("\n", "\r\n")}\r\n` },
  {
    form: "with its messages first",
    text: JSON.stringify({ messages: MESSAGES, projectHash: "0", sessionId: "s" }, null, 9),
  },
  { form: "in JSON Lines", text: asLines(MESSAGES) },
])("a session is read $form", ({ text }) => {
  expect(readBack(...saved({ session: text }))).toMatchObject({
    skipped: [],
    runs: [
      { id: "s:1", title: "하나", tokens: 200, spend: { timeMs: 5000 }, results: [{ ok: true, outputDigest: null }] },
      { id: "s:2", title: "Two", tokens: 100, calls: [{ command: "make" }], results: [{ ok: false }] },
    ],
  });
});

it.each(["session-1.jsonl", "session-2.jsonl"])("a document that goes on in %s is counted once", (name) => {
  const resumed = asLines([...MESSAGES, prompt(90, "Three"), reply(91)]);
  const { runs } = readBack(...saved({ "session-1.json": document(MESSAGES), [name]: resumed }));
  expect(runs.map(({ id, title }) => `${id} ${title}`)).toEqual(["s:1 하나", "s:2 Two", "s:3 Three"]);
});

it.each([
  { made: use("read_file", { absolute_path: "/p/a", offset: 10, limit: 5 }), is: { paths: ["/p/a"], range: [11, 15] } },
  { made: use("run_shell_command", { command: "ls", directory: "/p/app" }), is: { kind: "shell", cwd: "/p/app" } },
  { made: use("list_directory", { path: "/p" }), is: { kind: "list", paths: ["/p"] } },
  { made: use("search_file_content", { pattern: "x", path: "src" }), is: { tool: "grep_search", paths: ["src"] } },
  { made: use("read_many_files", { paths: [".env"], include: ["*.md"] }), is: { paths: [".env", "*.md"] } },
  { made: use("codebase_investigator", { objective: "x" }), is: { tool: "invoke_agent", kind: "spawn" } },
  { made: use("delegate_to_agent", { agent_name: "x" }), is: { tool: "invoke_agent", kind: "spawn" } },
  { made: use("save_memory", { fact: "x" }), is: { kind: "search" } },
  { made: { ...use("merge", {}), displayName: "merge (github MCP Server)" }, is: { tool: "mcp__github__merge" } },
  { made: use("mcp_github_merge_pull", {}), is: { tool: "mcp__github__merge_pull" } },
  { made: use("run_shell_command", "ls"), is: { unread: true } },
  { made: { status: "error" }, is: { tool: "unknown", unread: true } },
])("$made.name is one step, and costs its neighbour nothing: $is", ({ made, is }) => {
  expect(runOf(reply(1, made, shell("id")))).toMatchObject({ tokens: 100, calls: [is, { command: "id" }] });
});

it("a loop is found though each report has another process id", () => {
  const replies = Array.from({ length: 8 }, (_, n) =>
    reply(2 * n + 1, shell("make", { output: "No", code: 2, pid: n })),
  );
  expect(runOf(...replies).stop).toMatchObject({ signal: "loop", step: 5 });
});

it("reading a long file page by page is no exploration", () => {
  const page = (n) => use("read_file", { absolute_path: "/p/a", offset: n * 100, limit: 100 }, `Page ${n}`);
  expect(runOf(...Array.from({ length: 8 }, (_, n) => reply(2 * n + 1, page(n))))).toMatchObject({
    steps: 8,
    stop: null,
  });
});

it("replies that were added to an earlier message keep their steps and times, and their lost tokens are noted", () => {
  const late = (second) => ({ ...shell(`sleep ${second}`), id: undefined, timestamp: timeAt(second) });
  const run = runOf(reply(1, late(100), late(200), late(300)));
  expect(run).toMatchObject({ steps: 3, spend: { timeMs: 300_000 }, gaps: ["missing_replies", "missing_replies"] });
});

it.each([
  { name: "session-2.json", more: { kind: "subagent" } },
  { name: "s/helper.json", more: { sessionId: "helper", kind: "subagent" } },
])("a subagent's document in $name belongs to its run", ({ name, more }) => {
  const main = document([prompt(0, "Go"), reply(1, use("generalist", { request: "x" })), reply(20)]);
  const helper = document([prompt(3, "x".repeat(5000)), reply(4, shell("id"))], { ...more, startTime: timeAt(3) });
  const { runs } = readBack(...saved({ "session-1.json": main, [name]: helper }));
  expect(runs).toMatchObject([{ tokens: 300, calls: [{ kind: "spawn" }, { subagent: { depth: 1 } }], gaps: [] }]);
  expect(readBack(...saved({ "session-1.json": main })).runs).toMatchObject([{ gaps: ["missing_subagents"] }]);
});

it("a message that is of an unknown kind, or no object, is counted", () => {
  const [file] = saved({ "s.json": document([...MESSAGES, { type: "novel" }, 7]) });
  expect(readBack(file).skipped).toEqual([
    { file, message: 6, why: "unknown" },
    { file, message: 7, why: "cut" },
  ]);
});

it("a document that ends at any character gives whole calls up to there, and is reported", () => {
  const text = document(MESSAGES);
  const [file] = saved({ "s.json": text });
  const commandsOf = ({ runs }) => runs.flatMap(({ calls }) => calls.map(({ command }) => command));
  const property = fc.property(fc.integer({ min: text.indexOf("[") + 1, max: text.length - 1 }), (length) => {
    const part = text.slice(0, length);
    writeFileSync(file, part);
    const found = readBack(file);
    expect(found).toMatchObject({ skipped: [{ line: part.split("\n").length, why: "cut" }], skippedFiles: [{ file }] });
    expect(commandsOf(found)).toEqual(["ls", "make"].slice(0, commandsOf(found).length));
    if (part.includes('"Two"')) expect(commandsOf(found)).toContain("ls");
  });
  fc.assert(property, { seed: 15, numRuns: 100 });
});

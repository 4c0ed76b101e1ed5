import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { callOf } from "../../src/agents/codex/calls.ts";
import { suggest } from "../../src/analysis/replay/suggest.ts";
import { readTrace } from "../../src/analysis/replay/trace.ts";
import { loadHistories, runsOf, sortFiles } from "../../src/analysis/replay/transcripts.ts";
import { ROOT, tempFolder } from "../kit/project.ts";
import { replayed } from "../kit/replay.ts";
import { CLIS, transcriptText } from "../kit/transcripts.mjs";

const RUNS = { seed: 9, numRuns: 60 };
const histories = await loadHistories();
const fixture = (name) => join(ROOT, "test/fixtures", name);
const RECORDED = {
  claude: fixture("claude/transcripts/11111111-2222-4333-8444-555555555555.jsonl"),
  codex: fixture("codex/subagent/transcript.jsonl"),
  gemini: fixture("gemini/chats/session.jsonl"),
};

function read(...files) {
  const [runs, skipped, owners] = [[], [], new Map()];
  const listener = { read() {}, skipped: (line) => skipped.push(line) };
  for (const found of sortFiles(histories, files))
    for (const run of runsOf(found, listener, owners)) runs.push({ ...run, events: [...run.events] });
  return { runs, skipped, events: runs.flatMap((run) => run.events) };
}

function generated(cli, steps, id = "s") {
  const file = join(tempFolder(), "transcript");
  writeFileSync(file, [...transcriptText(cli, { id, cwd: "/project" }, steps)].join(""));
  return file;
}

const ofType = (events, type) => events.filter((event) => event.type === type);
const tokensOf = ({ events }) =>
  ofType(events, "usage").reduce((sum, { reply: { tokens: t } }) => sum + t.input + t.cacheWrite + t.output, 0);

it.each([
  ["claude", ["echo a", "echo b", "Agent", "> echo s"], [3441, 3552]],
  ["codex", ["collaborationspawn_agent", "collaborationwait_agent", "> echo sub"], [9250]],
  ["gemini", ["invoke_agent", "> echo sub", "> complete_task"], [6280]],
])("a recorded conversation of %s is read with its subagent, in order of time", (cli, calls, tokens) => {
  const { runs, events, skipped } = read(RECORDED[cli]);
  const shown = ({ call }) => `${call.subagent ? "> " : ""}${call.command ?? call.tool}`;
  expect(ofType(events, "call").map(shown)).toEqual(calls);
  expect(ofType(events, "result").map(shown).sort()).toEqual(calls.toSorted());
  expect([runs.map(tokensOf), skipped]).toEqual([tokens, []]);
});

it("a subagent's file that is named beside its parent's is read once", () => {
  const subagent = fixture("codex/subagent/transcript-subagent.jsonl");
  expect(read(subagent, RECORDED.codex).runs).toEqual(read(RECORDED.codex).runs);
});

it.each([
  ["basic", (calls) => calls.filter(({ tool }) => tool !== "update_plan"), [true, false, true, true, false]],
  // The last call was denied inside its script, which leaves no record of it.
  ["code-mode", (calls) => calls.slice(0, 3), [true, false, true, false]],
])("Codex's %s transcript gives the calls that its hooks gave", (name, hooked, outcomes) => {
  const hooks = readFileSync(fixture(`codex/${name}/hooks.jsonl`), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const live = hooks.filter((hook) => hook.hook_event_name === "PreToolUse").map((hook) => callOf(hook, 1));
  const { events } = read(fixture(`codex/${name}/transcript.jsonl`));
  const gist = ({ kind, command, paths }) => [kind, command, paths.map((path) => path.split("/").at(-1))];
  expect(hooked(ofType(events, "call").map(({ call }) => call)).map(gist)).toEqual(hooked(live).map(gist));
  const results = ofType(events, "result").slice(0, outcomes.length);
  expect(results.map(({ result }) => result.ok)).toEqual(outcomes);
});

describe.each(CLIS)("%s", (cli) => {
  const STEPS = [{ prompt: "하나" }, { sh: "ls" }, { sh: "make", failed: true }, { prompt: "two" }, { sh: "pwd" }];

  it("a run begins at a prompt, and the time spent waiting for the person is not charged", () => {
    const [first, second] = [
      { sh: "a", afterS: 30 },
      { sh: "b", afterS: 3600 },
    ];
    const steps = [{ prompt: "one" }, first, second, { prompt: "unanswered" }, { prompt: "two", afterS: 9000 }, first];
    const { runs } = read(generated(cli, steps));
    expect(runs.map(({ id, title, events }) => [id, title, events.at(-1).ranMs])).toEqual([
      ["s:1", "one", 150_000],
      ["s:2", "two", 30_000],
    ]);
  });

  it("a suggested time limit leaves room for slow calls in full", () => {
    const file = generated(cli, [{ prompt: "build" }, ...["a", "b", "c", "d"].map((name) => ({ sh: `make ${name}` }))]);
    let lateMs = 0;
    const slow = readFileSync(file, "utf8").replace(/^.+$/gm, (line) => {
      if (/"tool_result"|"CommandExecution"|"success"/.test(line)) lateMs += 1_200_000;
      return line.replace(/2026-[^"]+Z/g, (time) => new Date(Date.parse(time) + lateMs).toISOString());
    });
    writeFileSync(file, slow);
    expect(suggest(read(file).runs.map(replayed), 3).file).toMatch(/took 1h20m.*\ntime_budget_seconds: 7200\n/);
  });

  it("a file that ends inside its first line is counted as cut, and the next is read", () => {
    const [stub, whole] = [generated(cli, STEPS), generated(cli, STEPS)];
    writeFileSync(stub, readFileSync(stub).subarray(0, 20));
    expect(read(stub, whole)).toMatchObject({ runs: [{}, {}], skipped: [{ file: stub, line: 1, why: "cut" }] });
  });

  it("the attempts of a job are one run", () => {
    const brief = { prompt: "# Belay job\n\n- Job ID: 1\n\n## Task\n\nFix it.\n" };
    const { runs } = read(
      generated(cli, [brief, { sh: "a" }, { prompt: "Continue with the task.", afterS: 90 }, { sh: "b" }]),
    );
    expect(runs.map((run) => [run.title, tokensOf(run), run.events.at(-1).ranMs])).toEqual([["Fix it.", 200, 2000]]);
  });

  it("what a fork copied is counted once", () => {
    const fork = generated(cli, [...STEPS, { prompt: "three" }, { sh: "id" }]);
    expect(read(generated(cli, STEPS), fork).runs.map(({ title }) => title)).toEqual(["하나", "two", "three"]);
  });

  it("foreign lines are counted, wherever they are, and change nothing", () => {
    const file = generated(cli, STEPS);
    const { runs } = read(file);
    const lines = readFileSync(file, "utf8").trim().split("\n");
    const cut = fc.tuple(fc.constantFrom(...lines), fc.integer({ min: 1, max: 30 })).map(([l, n]) => l.slice(0, n));
    const unknown = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.stringify({ type: "novel", value }));
    const insertions = fc.array(fc.tuple(fc.nat(lines.length), fc.oneof(cut, unknown)), { maxLength: 6 });
    const property = fc.property(insertions, fc.constantFrom("\n", "\r\n"), (inserted, eol) => {
      const mixed = inserted.reduce((all, [at, line]) => all.toSpliced(at, 0, line), lines);
      writeFileSync(file, `\ufeff${mixed.join(eol)}`);
      const found = read(file);
      const expected = mixed.flatMap((line, index) =>
        lines.includes(line) ? [] : [{ file, line: index + 1, why: line.includes("novel") ? "unknown" : "cut" }],
      );
      expect([found.runs, found.skipped]).toEqual([runs, expected]);
    });
    fc.assert(property, RUNS);
  });

  it("a file that ends at any byte gives the events up to there", () => {
    const file = generated(cli, STEPS);
    const [{ events }, bytes] = [read(file), readFileSync(file)];
    const property = fc.property(fc.integer({ min: 1, max: bytes.length }), (size) => {
      writeFileSync(file, bytes.subarray(0, size));
      const found = read(file);
      expect(found.events).toEqual(events.slice(0, found.events.length));
      expect(found.skipped.length).toBe([bytes[size - 1], bytes[size]].includes(10) ? 0 : 1);
    });
    fc.assert(property, RUNS);
  });
});

it.each([
  ["claude", { prompt: "<task-notification>\n<task-id>b1</task-id>" }],
  ["claude", { prompt: "<command-name>/compact</command-name>" }],
  ["claude", { record: { type: "user", isCompactSummary: true, message: { content: "This session goes on." } } }],
  ["claude", { record: { type: "user", isMeta: true, message: { content: "Stop hook feedback" } } }],
  ["codex", { record: { type: "compacted", payload: { message: "So far" } } }],
  ["gemini", { prompt: "System: Please continue." }],
  ["gemini", { prompt: "<state_snapshot>So far</state_snapshot>" }],
])("in %s, %j starts no run", (cli, step) => {
  const { runs, skipped } = read(generated(cli, [{ prompt: "one" }, { sh: "a" }, step, { sh: "b" }]));
  expect([runs.map(tokensOf), skipped]).toEqual([[200], []]);
});

it.each([
  ["t.jsonl.gz", gzipSync(readFileSync(RECORDED.claude)), /is gzipped and is no trace.*unpack/],
  ["t.jsonl", gzipSync('{"id":1,"steps":[]}'), /is gzipped\. Unpack/],
  ["package.json", '{"name":"x"}', /neither an agent's transcript .* nor a trace/],
  ["cut.jsonl", '{"id":1,"steps":[{', /:1: not a JSON object/],
])("%s is refused with its cause", async (name, content, cause) => {
  const file = join(tempFolder(), name);
  writeFileSync(file, content);
  expect(sortFiles(histories, [file])).toEqual([{ trace: file }]);
  await expect(readTrace(file).next()).rejects.toThrow(cause);
});

it("Claude Code's side requests are charged only where one prompt can have caused them", () => {
  const exit = (inputTokens) => ({
    record: { type: "cost-state", modelUsage: { m: { inputTokens, outputTokens: 0 } } },
  });
  const turn = [{ prompt: "go" }, { sh: "a" }];
  const { runs } = read(generated("claude", [...turn, ...turn, exit(250), ...turn, exit(357)]));
  expect(runs.map(tokensOf)).toEqual([100, 100, 107]);
});

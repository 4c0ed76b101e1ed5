import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { codex, jsonLines, readBack, saved, timeAt } from "../kit/older-transcripts.ts";
import { ROOT } from "../kit/project.ts";

const { meta, context, event, item, prompt, call, output, shell, script, printed, tokenCount } = codex;
const PATCH = "*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch";
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat();

function runOf(...records) {
  const { runs, skipped } = readBack(...saved({ "t.jsonl": jsonLines([meta("t"), prompt("Go"), ...records]) }));
  expect({ runs: runs.length, skipped }).toEqual({ runs: 1, skipped: [] });
  return runs[0];
}

describe("token_count events", () => {
  const FIRST = tokenCount({ total: [1000, 50, 400], last: [1000, 50, 400] });
  const SECOND = tokenCount({ total: [3000, 80, 1400], last: [2000, 30, 1000] });

  it("give each reply once, without cache reads, at the model of its turn", () => {
    const limitsOnly = event("token_count", { info: null, rate_limits: {} });
    const run = runOf(context("gpt-5"), limitsOnly, FIRST, FIRST, context("gpt-5-mini"), FIRST, SECOND, limitsOnly);
    expect(run.replies).toMatchObject([
      { model: "gpt-5", tokens: { input: 600, cacheRead: 400, output: 50 } },
      { model: "gpt-5-mini", tokens: { input: 1000, cacheRead: 1000, output: 30 } },
    ]);
  });

  it.each([
    { name: "an inherited total", records: [tokenCount({ total: [9e6, 9000], last: [70, 7] })], tokens: 77 },
    { name: "a total that starts again", records: [FIRST, SECOND, FIRST], tokens: 650 + 1030 + 650 },
    {
      name: "two replies of one size",
      records: [10, 20].map((n) => tokenCount({ total: [n, 0], last: [10, 0] })),
      tokens: 20,
    },
    { name: "totals alone", records: [100, 250, 250, 40].map((n) => tokenCount({ total: [n, 0] })), tokens: 290 },
    {
      name: "an estimate after compaction",
      records: [FIRST, tokenCount({ total: [1000, 50, 400], last: [0, 0] })],
      tokens: 650,
    },
    {
      name: "an overflowed context",
      records: [FIRST, tokenCount({ total: [0, 0], last: [0, 0] }), FIRST],
      tokens: 1300,
    },
    { name: "counts in the payload itself", records: [event("token_count", codex.counts([30, 3]))], tokens: 33 },
    { name: "an unknown form", records: [FIRST, event("token_count", { info: { used: 3 } })], tokens: null },
    { name: "no counts at all", records: shell("a", "ls"), tokens: null },
  ])("with $name come to $tokens", ({ records, tokens }) => {
    expect(runOf(...records).tokens).toBe(tokens);
  });

  it("are not added to the usage records of a newer release that resumed the file", () => {
    const usage = codex.counts([2000, 30, 1000]);
    const payload = { response_id: "r", usage, thread_token_usage: codex.counts([3000, 80, 1400]) };
    const record = { type: "token_usage_record", payload };
    expect(runOf(FIRST, FIRST, record, SECOND).tokens).toBe(1680);
    expect(runOf(FIRST, SECOND, record).tokens).toBe(1680);
  });

  it("add up to the replies, however often they repeat or start again", () => {
    const reply = fc.record({ input: fc.integer({ min: 1, max: 9999 }), repeats: fc.nat(2), resets: fc.boolean() });
    const property = fc.property(fc.array(reply, { minLength: 1, maxLength: 12 }), (replies) => {
      let total = [0, 0];
      const records = replies.flatMap(({ input, repeats, resets }, n) => {
        // No two replies have the same output, so a total that starts again differs from the one before it.
        const last = [input, 2 ** n];
        total = resets ? last : [total[0] + last[0], total[1] + last[1]];
        return Array(repeats + 1).fill(tokenCount({ total, last }));
      });
      expect(runOf(...records).tokens).toBe(replies.reduce((sum, { input }, n) => sum + input + 2 ** n, 0));
    });
    fc.assert(property, { seed: 15, numRuns: 60 });
  });

  it.each(["basic", "code-mode"])("of the recorded run %s agree with its usage records", (name) => {
    const file = join(ROOT, "test/fixtures/codex", name, "transcript.jsonl");
    const older = readFileSync(file, "utf8").replace(/^.*"type":"token_usage_record".*\n/gm, "");
    const usageOf = (each) => readBack(each).runs[0].replies.map(({ model, tokens }) => ({ model, tokens }));
    expect(usageOf(file).length).toBeGreaterThan(1);
    expect(usageOf(saved({ "t.jsonl": older })[0])).toEqual(usageOf(file));
  });
});

describe("copies of a parent's history", () => {
  const spent = (total) => tokenCount({ total: [total, 0], last: [100, 0] });
  const HISTORY = [prompt("One"), ...shell("a", "ls"), spent(100)];
  const summary = ({ runs }) => runs.map(({ title, steps, tokens }) => ({ title, steps, tokens }));

  it("are counted once in a fork, even one that asks its parent's next question again", () => {
    const parent = [meta("p"), ...HISTORY, prompt("Two"), ...shell("b", "pwd"), spent(200)];
    const own = [prompt("Two"), spent(100), ...shell("c", "id"), ...shell("d", "who"), spent(200)];
    const fork = [meta("f", { forked_from_id: "p" }), meta("p"), ...HISTORY, ...own];
    expect(summary(readBack(...saved({ "p.jsonl": jsonLines(parent), "f.jsonl": jsonLines(fork, 100) })))).toEqual([
      { title: "One", steps: 1, tokens: 100 },
      { title: "Two", steps: 1, tokens: 100 },
      { title: "Two", steps: 2, tokens: 100 },
    ]);
  });

  it("are not seen in two sessions that merely look alike", () => {
    const files = saved({
      "a.jsonl": jsonLines([meta("a"), ...HISTORY]),
      "b.jsonl": jsonLines([meta("b"), ...HISTORY]),
    });
    expect(readBack(...files).runs.map(({ id }) => id)).toEqual(["a:1", "b:1"]);
  });

  it("are counted once in subagents, which older releases tie only to their parent", () => {
    const spawnedBy = (parent) => ({ source: { subagent: { thread_spawn: { parent_thread_id: parent, depth: 1 } } } });
    const forked = (id) => [
      meta(id, { ...spawnedBy("p"), forked_from_id: "p" }),
      ...HISTORY,
      ...shell(id, id),
      spent(200),
    ];
    const keptTimes = HISTORY.map((record) => ({ ...record, timestamp: timeAt(2) }));
    const files = saved({
      "p.jsonl": jsonLines([meta("p"), ...HISTORY]),
      "x.jsonl": jsonLines(forked("x"), 10),
      "y.jsonl": jsonLines(forked("y"), 10),
      "z.jsonl": jsonLines([meta("z", { ...spawnedBy("p"), timestamp: timeAt(10) }), ...keptTimes, spent(200)], 10),
      "fresh.jsonl": jsonLines([meta("fresh", spawnedBy("x")), prompt("Help"), ...shell("e", "id"), spent(100)], 30),
    });
    expect(summary(readBack(files[0]))).toEqual([{ title: "One", steps: 4, tokens: 500 }]);
    expect(readBack(...files).runs).toEqual(readBack(files[0]).runs);
  });
});

describe("older calls", () => {
  const PUSH = { kind: "shell", tool: "Bash", command: "git push -f", unread: false };
  const EDIT = { kind: "edit", tool: "apply_patch", paths: ["a.txt"], unread: false };

  it.each([
    {
      record: call("c", "shell", { command: ["bash", "-lc", "git push -f"], workdir: "app" }),
      is: { ...PUSH, cwd: "/project/app" },
    },
    { record: call("c", "container.exec", { command: ["git", "push", "-f"] }), is: PUSH },
    { record: call("c", "shell_command", { command: "git push -f" }), is: PUSH },
    { record: call("c", "exec_command", { cmd: "git push -f" }), is: PUSH },
    {
      record: item("local_shell_call", {
        call_id: "c",
        action: { command: ["git", "push", "-f"], working_directory: "/x" },
      }),
      is: { ...PUSH, cwd: "/x" },
    },
    { record: call("c", "shell", { command: ["apply_patch", PATCH] }), is: EDIT },
    { record: call("c", "apply_patch", { input: PATCH }), is: EDIT },
    { record: item("custom_tool_call", { call_id: "c", name: "apply_patch", input: PATCH }), is: EDIT },
    { record: call("c", "read_file", { file_path: "a b", offset: 5, limit: 3 }), is: { command: "sed -n 5,7p 'a b'" } },
    { record: call("c", "github__merge", { number: 1 }), is: { tool: "mcp__github__merge" } },
    { record: item("function_call", { call_id: "c", name: "shell", arguments: '{"comm' }), is: { unread: true } },
    { record: item("function_call", { call_id: "c" }), is: { unread: true } },
    { record: item("novel_call", { call_id: "c" }), is: { tool: "novel", unread: true } },
    { record: call("c", "write_stdin", { session_id: 1, chars: "drop table t;\n" }), is: { unread: true } },
  ])("$record.payload.type $record.payload.name is one step: $is", ({ record, is }) => {
    expect(runOf(record).calls).toMatchObject([is]);
  });

  it.each([
    { text: JSON.stringify({ output: "no", metadata: { exit_code: 2 } }), ok: false },
    { text: { content: JSON.stringify({ output: "no", metadata: { exit_code: 0 } }), success: true }, ok: true },
    { text: "Exit code: 0\nWall time: 1 seconds\nTotal output lines: 900\nOutput:\nno", ok: true },
    {
      text: "Command: sh -c 'a\nb'\nChunk ID: 1\nWall time: 1 seconds\nProcess exited with code 1\nOutput:\nno",
      ok: false,
    },
  ])("the output $text is read", ({ text, ok }) => {
    const { results } = runOf(call("c", "shell_command", { command: "x" }), output("c", text));
    expect(results).toMatchObject([{ ok, outputHead: "no" }]);
  });

  it("a loop is found whatever the commands' durations, and though the provider gives every call one id", () => {
    const loop = times(8, (n) => shell("c".repeat(n + 1), "make", "Error", 2));
    expect(runOf(...loop).stop).toMatchObject({ signal: "loop", step: 5 });
    expect(runOf(...times(8, () => shell("call_0", "make", "Error", 2)))).toMatchObject({ steps: 8, looped: true });
  });

  it("a command that outlives its call ends with the last poll, and polls and hosted searches are counted apart", () => {
    const poll = (id) => call(id, "write_stdin", { session_id: 7, chars: "" });
    const running = (text) => `Chunk ID: a\nWall time: 1 seconds\nProcess running with session ID 7\nOutput:\n${text}`;
    const run = runOf(
      item("web_search_call", { action: { query: "q" } }),
      ...[call("c", "exec_command", { cmd: "make" }), output("c", running("one "))],
      ...[poll("p1"), output("p1", running("two "))],
      ...[poll("p2"), output("p2", "Wall time: 1 seconds\nProcess exited with code 2\nOutput:\nthree")],
    );
    expect(run).toMatchObject({ steps: 1, unhooked: 3, results: [{ ok: false, outputHead: "one two three" }] });
  });

  it("an item of an unknown kind is counted", () => {
    const [file] = saved({ "t.jsonl": jsonLines([meta("t"), item("novel", {})]) });
    expect(readBack(file).skipped).toEqual([{ file, line: 2, why: "unknown" }]);
  });

  describe("with no envelope", () => {
    const said = (text) => ({ type: "message", role: "user", content: [{ type: "input_text", text }] });
    const header = { id: "t", timestamp: timeAt(0), instructions: null };
    const items = [
      said("<environment_context>\n  <cwd>/project</cwd>\n</environment_context>"),
      said("Go"),
      { type: "reasoning", summary: [] },
      ...shell("c", "make", "Error", 2).map(({ payload }) => payload),
    ];
    const RUN = {
      id: "t:1",
      title: "Go",
      tokens: null,
      timed: false,
      calls: [{ command: "make" }],
      results: [{ ok: false }],
    };

    it("are read from lines", () => {
      const text = [header, { record_type: "state" }, ...items].map((record) => JSON.stringify(record)).join("\n");
      const runs = [{ ...RUN, workspace: "/project", startedAtMs: Date.parse(timeAt(0)) }];
      expect(readBack(...saved({ "t.jsonl": text }))).toMatchObject({ runs, skipped: [] });
    });

    it("are read from one document", () => {
      const text = JSON.stringify({ session: { ...header, instructions: "Be brief. ".repeat(50) }, items }, null, 2);
      expect(readBack(...saved({ "t.json": text }))).toMatchObject({ runs: [RUN], skipped: [] });
    });
  });
});

describe("scripts whose calls are not recorded apart", () => {
  const ran = (output, code, n = 0) =>
    JSON.stringify({ chunk_id: `c${n}`, wall_time_seconds: n, exit_code: code, output });

  it("give a step for each call, with its own result", () => {
    const source = `const patch = ${JSON.stringify(PATCH)};
      text(await tools.apply_patch(patch));
      text(await tools.exec_command({ cmd: "make", workdir: "/x" }));
      text(await tools.update_plan({ plan: [{ step: "a", status: "done" }] }));`;
    expect(runOf(script("s", source), printed("s", "completed", "{}", ran("Error", 2), "{}"))).toMatchObject({
      calls: [{ paths: ["a.txt"] }, { command: "make", cwd: "/x" }, { tool: "update_plan" }],
      results: [{ ok: true }, { ok: false, outputHead: "Error" }, { ok: true }],
    });
  });

  it("can loop", () => {
    const source = 'text(await tools.exec_command({ cmd: "make" }))';
    const loop = times(8, (n) => [script(`s${n}`, source), printed(`s${n}`, "completed", ran("Error", 2, n))]);
    expect(runOf(...loop).stop).toMatchObject({ signal: "loop", step: 5 });
  });

  it.each([
    { source: 'await tools.exec_command({ cmd: load("next") })', unread: true },
    { source: 'await tools.exec_command({ cmd: "rm -r *", workdir: pick() })', unread: true },
    { source: "await tools.exec_command({ cmd: 'ls", unread: true },
    { source: 'await tools.exec_command({ cmd: "ls", yield_time_ms: 60 * 1000 })', unread: false },
    { source: "await tools.write_stdin({ session_id: r.session_id, chars: '' })", unread: false },
    { source: "text(1 + 1)", unread: false },
  ])("$source is one step, unread: $unread", ({ source, unread }) => {
    expect(runOf(script("s", source), printed("s", "completed")).calls).toMatchObject([{ unread }]);
  });

  it("take a computed patch from the record of its end", () => {
    const applied = event("patch_apply_end", { call_id: "exec-1", changes: { "/project/b.txt": { type: "delete" } } });
    const run = runOf(script("s", "await tools.apply_patch(build())"), applied, printed("s", "completed", "{}"));
    expect(run.calls).toMatchObject([{ kind: "edit", paths: ["/project/b.txt"], unread: false }]);
  });

  it("end with the wait that collects them", () => {
    const run = runOf(
      ...[script("s", 'text(await tools.exec_command({ cmd: "make" }))'), printed("s", "running with cell ID 4")],
      ...[call("w", "wait", { cell_id: "4" }), printed("w", "completed", ran("Error", 2))],
    );
    expect(run).toMatchObject({ calls: [{ kind: "wait" }, { command: "make" }], results: [{}, { ok: false }] });
  });

  it("leave a slow command open until a later script sees its end, so that new outputs are no loop", () => {
    const started = JSON.stringify({ wall_time_seconds: 1, session_id: 9, output: "" });
    const slow = (n, text) => [
      script(`s${n}`, 'text(await tools.exec_command({ cmd: "make" }))'),
      printed(`s${n}`, "completed", started),
      script(`p${n}`, 'text(await tools.write_stdin({ session_id: 9, chars: "" }))'),
      printed(`p${n}`, "completed", ran(text, 2)),
    ];
    expect(runOf(...times(8, (n) => slow(n, `${n} errors`)))).toMatchObject({ looped: false, untried: {} });
    expect(runOf(...times(8, (n) => slow(n, "3 errors"))).looped).toBe(true);
  });

  it("stay in their own run when they are cut off by a prompt, or by the end of the file", () => {
    const started = (name) => [prompt(name), script(name, `await tools.exec_command({ cmd: "${name}" })`)];
    const { runs } = readBack(...saved({ "t.jsonl": jsonLines([meta("t"), ...started("one"), ...started("two")]) }));
    expect(runs).toMatchObject([
      { title: "one", calls: [{ command: "one" }], results: [] },
      { title: "two", calls: [{ command: "two" }], results: [] },
    ]);
  });

  it("give the calls that today's release records apart, and the one that was denied", () => {
    const file = join(ROOT, "test/fixtures/codex/code-mode/transcript.jsonl");
    const older = readFileSync(file, "utf8")
      .replace('"paginated"', '"legacy"')
      .replace(/^.*"type":"(CommandExecution|FileChange)".*\n/gm, "");
    const made = (each) => readBack(each).runs[0].calls.filter(({ kind }) => kind !== "wait");
    const calls = [
      { command: "echo ok" },
      { command: "echo err >&2; exit 3" },
      { kind: "edit" },
      { command: "touch denied" },
    ];
    expect({ today: made(file), older: made(saved({ "t.jsonl": older })[0]) }).toMatchObject({
      today: calls,
      older: calls,
    });
  });
});

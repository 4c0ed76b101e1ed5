import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { MAX_DOCUMENT_BYTES } from "../../src/agents/history-documents.ts";
import { sha256 } from "../../src/core/digest.ts";
import { codex, gemini, jsonLines, timeAt } from "../kit/older-transcripts.ts";
import { makeProject } from "../kit/project.ts";

const rollout = (project, name) => join(project.env.HOME, ".codex/sessions/2026/01/05", `rollout-${name}`);
const chat = (project, name) => join(project.env.HOME, ".gemini/tmp", sha256(project.dir), "chats", `session-${name}`);
const spent = (total) => codex.tokenCount({ total: [total, 0], last: [100_000, 0] });

function writeCodex(project, id, records, tail = "") {
  const all = [codex.meta(id, { cwd: project.dir }), codex.prompt(id), ...records];
  project.write(rollout(project, `${id}.jsonl`), jsonLines(all) + tail);
}

it("finds older files, and says on how many runs each limit could not be tried, and why", async () => {
  const project = makeProject();
  const scripted = (id, argument) => [
    codex.script(id, `await tools.exec_command({ cmd: ${argument} })`),
    codex.printed(id, "completed"),
  ];
  const search = codex.item("web_search_call", {});
  writeCodex(project, "whole", [...scripted("a", '"git push -f"'), ...scripted("b", "next()"), search, spent(1)]);
  writeCodex(project, "uncounted", codex.shell("a", "ls"));
  writeCodex(project, "damaged", [...codex.shell("a", "ls"), spent(1)], '{"type":"resp');
  const context = {
    type: "message",
    role: "user",
    content: [{ text: `<environment_context><cwd>${project.dir}</cwd>` }],
  };
  const bare = [{ id: "bare", timestamp: timeAt(0) }, context, ...codex.shell("a", "ls").map(({ payload }) => payload)];
  project.write(rollout(project, "bare.jsonl"), bare.map((record) => JSON.stringify(record)).join("\n"));
  const messages = [gemini.prompt(0, "Go"), gemini.reply(1, gemini.shell("ls"))];
  project.write(chat(project, "1.json"), gemini.document(messages));
  project.write(chat(project, "1.jsonl"), jsonLines([{ sessionId: "s", projectHash: "0" }, ...messages]));
  project.write(
    chat(project, "2.json"),
    gemini.document([gemini.prompt(9, "On"), gemini.reply(10)], { sessionId: "old" }),
  );

  const { json } = await project.belay(["replay", "--json"]);
  expect(Object.fromEntries(json.runs.map(({ id, not_tried }) => [id, not_tried]))).toEqual({
    "whole:1": {},
    "uncounted:1": { tokens: "no_usage" },
    "damaged:1": { loops: "skipped_lines", tokens: "skipped_lines", time: "skipped_lines" },
    "bare:1": { tokens: "no_usage", time: "no_times" },
    "s:1": {},
    "old:1": {},
  });
  expect(json.not_tried).toEqual({
    loops: { runs: 1, reasons: { skipped_lines: 1 } },
    tokens: { runs: 3, reasons: { no_usage: 2, skipped_lines: 1 } },
    time: { runs: 2, reasons: { no_times: 1, skipped_lines: 1 } },
    cost: null,
  });
  const whole = { steps: 2, unjudged_steps: 1, unhooked_calls: 1, asks: [{ step: 0, command: "git push -f" }] };
  expect(json.runs.find(({ id }) => id === "whole:1")).toMatchObject(whole);

  const { stdout } = await project.belay(["replay"]);
  expect(stdout).toMatch(/unknown tokens.*\n {2}Not tried in full: tokens \(no token counts are on record\)\./);
  expect(stdout).toContain("stopped 0 of 6 runs.\nIt might have stopped 3 more, whose record is incomplete.");
  expect(stdout).toContain(
    "The token limit could not be tried on 3 of 6 runs: no token counts are on record (2); some lines were skipped (1).",
  );
  expect(stdout).toMatch(/could not judge 1 of those.*\nIt would not have seen 1 other call/);
  expect((await project.belay(["replay", "--suggest"])).stdout).toContain("The token counts of 3 runs are missing");
});

it("tries a cost limit, and says at which rate it charged a model with no price", async () => {
  const project = makeProject();
  const work = [spent(1), ...codex.shell("a", "ls"), spent(2), ...codex.shell("b", "id")];
  writeCodex(project, "priced", [codex.context("gpt-5"), ...work]);
  writeCodex(project, "unnamed", work);
  const files = ["priced.jsonl", "unnamed.jsonl"].map((name) => rollout(project, name));
  const { json, stderr } = await project.belay(["replay", "--json", "--cost", "0.05", "--signals", "cost", ...files]);
  expect(json).toMatchObject({
    runs: [
      { signal: "cost", stopped_at: 0 },
      { signal: "cost", stopped_at: 0 },
    ],
    not_tried: { loops: null, tokens: null, time: null, cost: { runs: 0, reasons: {} } },
  });
  expect(stderr).toContain("A reply names no model, so it is charged at the rate of gpt-6-astra.");
});

it("says that loops were not tried where results are missing, and blames a damaged line on its own run", async () => {
  const project = makeProject();
  const [request] = codex.shell("a", "ls");
  writeCodex(project, "gappy", [request, ...codex.shell("b", "id"), spent(1)]);
  const rest = jsonLines([...codex.shell("b", "id"), spent(2)], 10);
  writeCodex(project, "two", [spent(1), codex.prompt("Again")], `{"type":"response_it\n${rest}`);
  const { runs } = (await project.belay(["replay", "--json", "--signals", "loops"])).json;
  expect(Object.fromEntries(runs.map(({ id, not_tried }) => [id, not_tried.loops]))).toMatchObject({
    "gappy:1": "missing_results",
    "two:2": "skipped_lines",
  });
});

it("names each file that it found and could not read, and refuses a named document that is too large", async () => {
  const project = makeProject();
  const large = chat(project, "large.json");
  project.write(large, gemini.document([]));
  truncateSync(large, MAX_DOCUMENT_BYTES + 1);
  project.write(rollout(project, "a.jsonl.zst"), "packed");
  project.write(rollout(project, "b.jsonl"), jsonLines([{ id: "b", instructions: null }]));
  project.write(rollout(project, "c.jsonl"), "one\ntwo\n");

  const { code, json, stderr } = await project.belay(["replay", "--json"]);
  expect({ code, notes: stderr.match(/^Left out: /gm).length }).toEqual({ code: 0, notes: 4 });
  expect(json.skipped_files.toSorted((a, b) => a.file.localeCompare(b.file)).map(({ reason }) => reason)).toEqual([
    expect.stringContaining("is compressed"),
    expect.stringContaining("does not say which project"),
    expect.stringContaining("does not begin like any transcript"),
    expect.stringContaining("the most that Belay reads is 128 MB"),
  ]);
  expect(await project.belay(["replay", large])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^belay: .*large\.json is one JSON document .*Convert it to JSON Lines.*\n$/),
  });
});

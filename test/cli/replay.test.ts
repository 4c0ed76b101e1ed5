import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { readJob } from "../../src/analysis/replay/jobs.ts";
import { suggest } from "../../src/analysis/replay/suggest.ts";
import { replayReport } from "../../src/cli/view/replay.ts";
import { requireJob } from "../../src/supervisor/find-job.ts";
import { makeProject, scriptedLane, scriptedProject, usage } from "../kit/project.ts";
import { replayed as rerun } from "../kit/replay.ts";
import { CLIS, geminiProjectNote, transcriptFile, transcriptText } from "../kit/transcripts.mjs";
import { BUSY, DONE, reporting, shell } from "../report/kit.ts";

const HEALTHY = [{ prompt: "Ship \x1b]0;x\x07it" }, { sh: "make", tokens: 90_000 }, { sh: "git push -f", afterS: 109 }];
const LOOP = [{ prompt: "Fix it" }, ...Array(10).fill({ sh: "npm test", failed: true, tokens: 100_000 })];

function record(project, cli, steps, { id = cli, cwd = project.dir, tail = "" } = {}) {
  const { HOME } = project.env;
  project.write(transcriptFile(cli, HOME, cwd, id), [...transcriptText(cli, { id, cwd }, steps), tail].join(""));
  if (cli === "gemini") project.write(geminiProjectNote(HOME), cwd);
}

it("finds the project's transcripts, says what would have happened, and creates nothing", async () => {
  const project = makeProject({ budget: { token_budget_per_task: "5m" } });
  for (const cli of CLIS) record(project, cli, [...HEALTHY, ...LOOP], { tail: '{"type":"novel"}\n{"ty' });
  for (const cli of ["claude", "codex"]) record(project, cli, LOOP, { id: "other", cwd: `${project.dir}-2` });
  for (const cli of CLIS) project.write(transcriptFile(cli, project.env.HOME, project.dir, "stub"), '{"ty');
  project.write(transcriptFile("codex", project.env.HOME, "", "other-stub"), '{"payload":{"cwd":"/elsewhere","in');
  const before = readdirSync(project.base, { recursive: true });

  const { json } = await project.belay(["replay", "--json"]);
  const asks = [{ step: 1, command: "git push -f", verdict: "ask", grade: "R2" }];
  const after = { tokens: 400_000, time_s: 4, cost_usd: expect.toSatisfy((usd) => usd > 0) };
  expect(json.runs.toSorted((a, b) => a.id.localeCompare(b.id))).toMatchObject(
    CLIS.flatMap((cli) => [
      { id: `${cli}:1`, stopped_at: null, signal: null, usage: { tokens: 90_100, time_s: 110 }, asks },
      { id: `${cli}:2`, stopped_at: 5, signal: "loop", steps: 10, after_stop: after, asks: [] },
    ]),
  );
  expect(json.skipped_lines).toEqual({ cut: 6, unknown: 3 });

  const { code, stdout, stderr } = await project.belay(["replay"]);
  expect(stdout).toMatch(/^Ship it\n.*Asks at step 2: git push -f.*step 6 of 10 \(loop\).*3 of 6 runs.*1,200,000 tok/s);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^Skipped 9 transcript lines.*\.jsonl:\d+\.\n$/)]);
  expect((await project.belay(["replay", "--jobs", "--json"])).json.runs).toEqual([]);
  expect(readdirSync(project.base, { recursive: true })).toEqual(before);
});

it("of a long history, lists the stopped runs and groups the questions", async () => {
  const project = makeProject();
  record(project, "codex", [...Array(20).fill(HEALTHY).flat(), ...LOOP]);
  const { stdout } = await project.belay(["replay", transcriptFile("codex", project.env.HOME, project.dir, "codex")]);
  expect(stdout).toMatch(/^Fix it\n.*\n\nIn all runs\n {2}Asks 20 times: git push -f\n.*stopped 1 of 21 runs/s);
});

it("suggests a budget that stops the share it says, even of loops that a limit stopped first", async () => {
  const project = makeProject({ budget: { token_budget_per_task: 1000, max_subagents: 2 } });
  record(project, "claude", [...HEALTHY, ...LOOP, ...HEALTHY, ...HEALTHY]);
  const { stdout, stderr } = await project.belay(["replay", "--suggest"]);
  expect(stdout).toMatch(/1 of them \(25%\).*\ntoken_budget_per_task: 150000\n.*\ntime_budget_seconds: 300\n/s);
  expect(stderr).toContain("also sets max_subagents");
  const { json } = await project.belay(["replay", "--suggest", "--json"]);
  expect(json.suggestion).toEqual({ file: stdout, stopped_share: 0.25 });
  project.write(".claude/agent-budget.yaml", stdout);
  const { runs } = (await project.belay(["replay", "--json"])).json;
  expect(runs.map(({ signal }) => signal)).toEqual([null, "tokens", null, null]);
});

it("replays a job with all its attempts, from what the guard was given", async () => {
  // These outputs differ only past the start that the trail keeps, and are no loop.
  const long = Array.from({ length: 9 }, (_, n) => ({ sh: `printf '%0500d' ${n}` }));
  const repeats = { sh: "echo no; false", repeat: 4 };
  const project = scriptedProject([
    [usage("a", 600), ...long, repeats, { end: "Done." }],
    [repeats, usage("b", 600), { sh: "touch fixed" }, usage("c", 600), { end: "Done." }],
  ]);
  const { json: live } = await project.run("--check", "test -e fixed");
  const replayed = async (...flags) => (await project.belay(["replay", "--json", ...flags])).json.runs;
  expect(await replayed("--jobs", "--tokens", "1500")).toMatchObject([
    { id: live.id, stopped_at: null, steps: 18, resolved: true, usage: { tokens: 1800, time_s: live.usage.time_s } },
  ]);
  expect(await replayed("--job", "last", "--job", live.id, "--tokens", "1000")).toMatchObject([
    { stopped_at: 17, signal: "tokens", after_stop: { tokens: 600 } },
  ]);
});

it("takes no dropped job for a run, and warns of one that its own limit cut off", async () => {
  const { run, rt, project } = await reporting({
    plain: shell({ when_open: "drop", breakers: { threshold: 1 } }),
    agent: scriptedLane([usage("a", 600), { sh: "true" }, DONE]),
  });
  const read = ({ id }) => rt.store.read(async (tx) => readJob(tx, await requireJob(tx, { project: project.dir, id })));
  const plain = rerun(await read(await run("plain", BUSY)));
  expect(await read(await run("plain", "true"))).toBeNull();
  const cutOff = rerun(await read(await run("agent", "task", { limits: { tokens: 500 } })));
  expect(suggest([plain], 3).file).not.toContain("Warning");
  expect(suggest([plain, cutOff], 3).file).toContain(`cut off 1 job unfinished, such as ${cutOff.id}.`);
  const stop = { signal: "time", reason: "Too slow.", step: 0, after: plain.spend };
  expect(replayReport([{ ...plain, stop }], { limits: {} })).toContain("Stopped (time)");
});

it.each([
  [[], 0, /^There are no runs to replay\..*\.claude\/projects.*\n$/],
  [["--suggest"], 2, /^belay: There is nothing to fit.*\n$/],
  [["--suggest", "--time", "5m"], 2, /--suggest.* cannot be used with .*--time.*\n$/],
  [["--job", "last"], 2, /^belay: There is no job `last`.*\n$/],
])("with no history, replay %j says so in one line", async (flags, code, message) => {
  const project = makeProject();
  const result = await project.belay(["replay", ...flags]);
  expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringMatching(message)]);
  expect(project.exists("../state")).toBe(false);
});

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { makeProject, ROOT } from "../kit/project.ts";

const EXAMPLE = join(ROOT, "examples/backtest");
const PAGE = readFileSync(join(ROOT, "docs/reference/backtest.md"), "utf8");

it("prints what docs/reference/backtest.md shows, from the history that its generator makes, and opens no store", async () => {
  const generated = execFileSync(process.execPath, [join(EXAMPLE, "generate.mjs")], { encoding: "utf8" });
  expect(readFileSync(join(EXAMPLE, "generated-history.csv"), "utf8")).toBe(generated);
  const project = makeProject();
  const shown = [...PAGE.matchAll(/```console\n\$ belay (.*)\n([^`]*)```/g)];
  expect(shown).toHaveLength(3);
  for (const [, command, output] of shown)
    expect((await project.belay(command.split(" "), { cwd: EXAMPLE })).stdout).toBe(output);
  expect(project.exists("../state")).toBe(false);
});

it("tries a policy on the project's own jobs, with every field documented", async () => {
  const lane = { agent: "command", command: ["sh", "-c", "{prompt}"] };
  const project = makeProject({ config: { sandbox: "off", snapshots: { enabled: false }, lanes: { a: lane } } });
  project.write("new.yaml", { lanes: { a: { ...lane, when_open: "drop", breakers: { threshold: 1 } } } });
  expect((await project.belay(["backtest", "--policy", "new.yaml"])).stdout).toContain("no jobs yet");
  for (const script of [...Array(2).fill("echo 'API Error: 529 Overloaded' >&2; exit 1"), "true"])
    await project.belay(["run", "--agent", "a", script]);
  await project.belay(["run", "--", "true"]);
  const { json } = await project.belay(["backtest", "--policy", "new.yaml", "--json"]);
  const program = { lane: "command", jobs: 1, successes: 1, unknowns: 0 };
  expect(json).toMatchObject({
    lanes: [{ lane: "a", jobs: 3, failures_avoided: 1, successes_blocked: 1, drops: 2 }, program],
    current: { lanes: [{ lane: "a", jobs: 3, failures_avoided: 0, successes_blocked: 0, unknowns: 0 }, program] },
  });
  expect(Object.keys({ ...json, ...json.lanes[0] }).filter((field) => !PAGE.includes(`\`${field}\``))).toEqual([]);
});

it("says what an export lacks, and keeps its text from steering the terminal", async () => {
  const rows = "bot,status,time\nx\u202ey,failed,2026-01-05\nz,done,so\bon";
  const project = makeProject({ files: { "new.yaml": "daily_cost: 5", "jobs.csv": rows } });
  const { stdout } = await project.belay("backtest --policy new.yaml --history jobs.csv --lane-column bot".split(" "));
  for (const words of ["proposed policy, and so with default settings: x\ufffdy", "line 3 (`so\ufffdon`", "daily caps"])
    expect(stdout).toContain(words);
  expect(stdout).toMatch(/Give --title-column.*\n.*Give --error-column/);
  expect(stdout).not.toMatch(/[\b\u202e]/);
});

it.each([
  ["--policy none.yaml", /There is no file none.yaml/],
  ["--policy bad.yaml", /bad.yaml:1.*lanes/],
  ["--policy new.yaml --history none.csv", /Cannot read none.csv: there is no such file/],
  ["--policy new.yaml --table jobs", /Give --history too/],
  ["--policy new.yaml --history none.csv --status-means ok", /WORD=success/],
])("refuses %s in one line", async (flags, message) => {
  const project = makeProject({ files: { "new.yaml": "", "bad.yaml": "lane: {}" } });
  const { code, stderr } = await project.belay(["backtest", ...flags.split(" ")]);
  expect([code, stderr.trimEnd().split("\n")]).toEqual([2, [expect.stringMatching(message)]]);
});

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { describeNeeding } from "../kit/needs.ts";
import { makeProject, ROOT, scriptedProject, usage } from "../kit/project.ts";
import { hasTmux, inTerminal } from "../kit/terminal.ts";

it.each([
  [[], [500_000, 7200, 3]],
  [
    ["--preset", "standard"],
    [100_000, 120, 3],
  ],
  [
    ["--preset", "small"],
    [50_000, 60, 2],
  ],
  [
    ["--preset", "monorepo"],
    [200_000, 300, 5],
  ],
  [
    ["--preset", "light-model"],
    [150_000, 180, 3],
  ],
])("init %j writes a budget that runs, and never overwrites", async (flags, [tokens, seconds, exploration]) => {
  const project = makeProject();
  await project.belay(["init", ...flags]);
  expect((await project.belay(["init", "--preset", "small", "--json"])).json.files).toMatchObject([
    { written: false },
    { written: false },
  ]);
  expect(parse(project.read(".claude/agent-budget.yaml")).repeated_exploration_limit).toBe(exploration);
  expect((await project.belay(["run", "--json", "--", "true"])).json.limits).toEqual({
    tokens,
    time_s: seconds,
    cost_usd: null,
  });
});

it("the demo really stops its agent, exits 0 and leaves nothing behind", async () => {
  const project = makeProject();
  const { code, json, stderr } = await project.belay(["demo", "--json"]);
  expect([code, json.state, json.signal]).toEqual([0, "blocked", "loop"]);
  expect(stderr).toMatch(/is -1, expected 5.*is 6, expected 5/s);
  expect([readdirSync(project.env.TMPDIR), readdirSync(project.dir), project.exists(project.env.BELAY_HOME)]).toEqual([
    [],
    [],
    false,
  ]);
});

it("replay gives the step and signal of each stop, for the chosen signals", async () => {
  const steps = (count, step) =>
    Array.from({ length: count }, (_, n) => ({ output_hash: `${n}`, output_head: `${n}`, ...step(n) }));
  const trace = [
    {
      id: "healthy",
      resolved: true,
      seconds: 100,
      steps: steps(10, (n) => ({ kind: "shell", command: `make ${n}`, tokens: 1100, cached: 1000 })),
    },
    {
      id: "loop",
      steps: steps(9, (n) => ({
        kind: "shell",
        command: "make",
        input_hash: `${n}`,
        ok: false,
        output_norm_hash: "same",
      })),
    },
    { id: "sweep", steps: steps(9, (n) => ({ kind: "read", path: "a", range: [1, 90 - n], input_hash: `${n}` })) },
  ]
    .map((run) => `${JSON.stringify(run)}\n`)
    .join("");
  const project = makeProject({
    files: { "t.jsonl.gz": gzipSync(trace) },
    budget: { token_budget_per_task: 450, time_budget_seconds: 75 },
  });
  const stops = async (signals) =>
    (await project.belay(["replay", "t.jsonl.gz", "--signals", signals, "--json"])).json.runs.map((run) => [
      run.stopped_at,
      run.signal,
    ]);
  const none = [null, null];
  expect(await stops("loops")).toEqual([none, [5, "loop"], [3, "exploration"]]);
  expect(await stops("tokens,time")).toEqual([[4, "tokens"], none, none]);
  expect(await stops("time")).toEqual([[7, "time"], none, none]);
});

describeNeeding("tmux", hasTmux, "on a terminal", () => {
  it("steps scroll above a live line of meters, which gives way to the answer and summary", async () => {
    const project = scriptedProject([
      [usage("a", 1234, { cost_usd: 0.5 }), { sh: "until [ -e go ]; do sleep 0.05; done" }, { end: "The answer." }],
    ]);
    const terminal = await inTerminal(project, "belay run --agent bot --cost 2 task");
    await terminal.sees(/\$ until.*\n1,234 of 500,000 tokens · [\d.]+s of 2h · an estimated \$0\.50 of \$2\.00$/);
    project.write("go", "");
    await terminal.sees(/\$ until.*\nThe answer\.\nJob \w+ done\. It changed nothing.*\n1,234 of/);
  });
});

it("the import check fails on an upward import, a spawn outside the host and a clock in the core", async () => {
  const files = {
    "src/core/a.ts": 'import { b } from "../store/b.ts";\nDate.now();',
    "src/store/b.ts": 'import { spawn } from "node:child_process";',
  };
  const { code, stdout } = await makeProject({ files }).exec(["node", join(ROOT, "scripts/check-imports.mjs")]);
  expect([code, stdout.trim().split("\n").length]).toEqual([1, 3]);
});

import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { describeNeeding } from "../kit/needs.ts";
import { makeProject, ROOT, scriptedProject, tempFolder, usage } from "../kit/project.ts";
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
    await terminal.sees(/\$ until.*\nThe answer\.\nJob \w+ done\.\n1,234 of/);
  });
});

const USER_PROGRAM = `import * as library from "belay-agents";
const belay = await library.openBelay();
const { job, value } = await belay.supervise({ prompt: "Count." }, () =>
  belay.effect({ id: "a", payload: { text: "abc" }, grade: "R0" }, ({ text }) => text.length),
);
// @ts-expect-error The result is known to be a number.
value satisfies string | undefined;
console.log(Object.keys(library).join(), value, job.state);
await belay.close();
`;

it.each(["a packed file", "a git URL"])(
  "an install from %s runs the demo, and type-checks and runs the library, outside the checkout",
  async (source) => {
    const [checkout, outside] = [tempFolder(), tempFolder()];
    // Installing needs the machine's registry settings, so the environment is kept.
    function run(cwd, program, ...args) {
      const { status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: "utf8" });
      expect(status, stderr).toBe(0);
      return stdout.trim();
    }
    for (const name of [
      "package.json",
      "package-lock.json",
      "tsconfig.json",
      ".gitignore",
      "src",
      "scripts",
      "examples",
    ]) {
      cpSync(join(ROOT, name), join(checkout, name), { recursive: true });
    }
    run(
      checkout,
      "sh",
      "-c",
      "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm copy",
    );
    const url = `git+file://${checkout}`;
    const spec =
      source === "a git URL"
        ? url
        : `./${run(outside, "npm", "pack", "--silent", "--prefer-offline", url).split("\n").at(-1)}`;
    run(outside, "npm", "install", "--prefix", ".", "--prefer-offline", spec);
    expect(JSON.parse(run(outside, "node_modules/.bin/belay", "demo", "--json")).signal).toBe("loop");

    expect(["ai", "@langchain"].filter((name) => existsSync(join(outside, "node_modules", name)))).toEqual([]);
    writeFileSync(join(outside, "user.mts"), USER_PROGRAM);
    run(
      outside,
      join(ROOT, "node_modules/.bin/tsc"),
      "user.mts",
      "--strict",
      "--module",
      "nodenext",
      "--target",
      "es2022",
    );
    const printed = run(outside, "env", `BELAY_HOME=${join(outside, "state")}`, "node", "user.mjs");
    expect(printed).toBe("BelayError,confine,openBelay 3 done");
  },
  300_000,
);

it("the import check fails on an upward import, a spawn outside the host and a clock in the core", async () => {
  const files = {
    "src/core/a.ts": 'import { b } from "../store/b.ts";\nDate.now();',
    "src/store/b.ts": 'import { spawn } from "node:child_process";',
  };
  const { code, stdout } = await makeProject({ files }).exec(["node", join(ROOT, "scripts/check-imports.mjs")]);
  expect([code, stdout.trim().split("\n").length]).toEqual([1, 3]);
});

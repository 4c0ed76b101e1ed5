import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { jsonSchemaOf } from "../../scripts/reference/json-schema.ts";
import { AGENTS } from "../../src/agents/index.ts";
import { loadConfig } from "../../src/config/load.ts";
import { policyFor } from "../../src/config/policy.ts";
import { locateProject } from "../../src/config/project.ts";
import { DOLLARS, DURATION, TOKENS } from "../../src/config/quantities.ts";
import { budgetSchema, projectSchema } from "../../src/config/schema.ts";
import { parseYamlFile } from "../../src/config/yaml-file.ts";
import { makeProject } from "../kit/project.ts";

const policyOf = (options, limits = {}) =>
  policyFor(loadConfig(makeProject(options).dir, AGENTS, process.env), { target: { lane: "claude" }, limits });

it("takes a flag over a lane, a lane over the budget file, and that over the default", () => {
  const budget = { token_budget_per_task: 1, time_budget_seconds: 1, cost_budget_per_session: 1 };
  const config = { lanes: { claude: { budget: { token_budget_per_task: 2, time_budget_seconds: 2 } } } };
  expect(policyOf({ budget, config }, { tokens: 3 }).budget).toMatchObject({
    limits: { tokens: 3, time: 2000, cost: 1 },
    explorationLimit: 3,
  });
});

it.each([
  ["a byte-order mark and Windows line ends", "\ufefftoken_budget_per_task: 200000\r\ntime_budget_seconds: 300\r\n"],
  ["quotes, separators and a unit", 'token_budget_per_task: "200,000"\ntime_budget_seconds: 5m'],
  [
    "a document marker, comments and an empty value",
    "---\n# mine\ntoken_budget_per_task: 200_000 # more\ntime_budget_seconds: 300.0\ncost_budget_per_session:\n",
  ],
  ["JSON", '{"token_budget_per_task": "200k", "time_budget_seconds": 300}'],
])("reads a budget saved with %s", (_, budget) => {
  expect(policyOf({ budget }).budget.limits).toEqual({ tokens: 200_000, time: 300_000 });
});

it.each([
  [
    { budget: "\ntoken_budget_per_tsk: 5" },
    /agent-budget\.yaml:2: unknown key `token_budget_per_tsk`.*`token_budget_per_task`/,
  ],
  [{ budget: "time_budget_seconds: -5" }, /:1: `time_budget_seconds` must be a duration above zero.*not -5/],
  [{ budget: "token_budget_per_task: 0" }, /above zero/],
  [{ budget: "token_budget_per_task: 100.000" }, /not "100.000"/],
  [{ budget: "max_subagents: 1\nmax_subagents: 2" }, /:2: Map keys must be unique/],
  [{ budget: "handoff_recommendations_min: 3\nhandoff_recommendations_max: 2" }, /:1: the minimum of 3 is above/],
  [{ budget: "- 5" }, /the file must be a map/],
  [{ budget: Buffer.from("\ufeffmax_subagents: 1", "utf16le") }, /Save it as UTF-8/],
  [{ budget: `# ${"x".repeat(300_000)}` }, /over 256 KB/],
  [
    { config: "lanes:\n  claude:\n    budget:\n      max_subagent: 1" },
    /belay\.yaml:4: unknown key `max_subagent`.*`max_subagents`/,
  ],
  [{ config: "lanes:\n  a:\n    agent: clod" }, /:3: lane `a`: `agent` must be one of: claude/],
  [{ config: "lanes:\n  a:\n    agent: command" }, /:2: lane `a`: .*needs `command`/],
  [{ config: "lanes:\n  a:\n    agent: command\n    command: ./x.sh -v" }, /:4: `lanes.a.command` must be a list/],
  [{ config: "lanes:\n  claude:\n    args: [--settings=x]" }, /:3: .*`--settings` would keep Belay from supervising/],
  [{ config: "roles:\n  Planner:\n    write: [a]" }, /:3: the planner role only reads/],
  [{ config: "roles:\n  a:\n    write: [../x]" }, /:3: `..\/x` must be a plain glob inside/],
  [{ config: "rules:\n  - { command: a | b, verdict: allow }" }, /:2: a rule takes one plain command/],
  [{ config: "rules:\n  - { verdict: allow }" }, /:2: a rule needs exactly one of/],
  [{ config: "checks:\n  - { run: a, timout: 1s }" }, /:2: unknown key `timout`.*`timeout`/],
  [{ config: "notify:\n  slack: ${A}" }, /:1: `notify` must be a list of receivers/],
  [{ config: "notify:\n  - on: trip" }, /:2: `notify.0`: give one of: webhook, slack, ntfy, command/],
  [{ config: "notify:\n  - slack: ${A}\n    ntfy: ${B}" }, /:3: .*two receivers/],
  [
    { config: "notify:\n  - slack: ${A}\n    on: [done]" },
    /:3: .*must be one of: approval, handoff, trip, ready, finished/,
  ],
  [{ config: "notify:\n  - slack: ${A}\n    token: ${B}" }, /:3: .*only ntfy takes a `token`/],
  [{ config: "notify:\n  - slack: $URL" }, /:2: .*must write a variable as \$\{VARIABLE\}/],
  [{ config: "notify:\n  - slack: hooks.example/x" }, /:2: .*must be an http:\/\/ or https:\/\/ address/],
  [{ config: "notify:\n  - ntfy: https://ntfy.example" }, /:2: .*must end in a topic/],
  [{ config: "notify:\n  - webhook: ${A}" }, /:2: .*Add `secret: \$\{VARIABLE\}`/],
  [{ config: "notify:\n  - webhook: ${A}\n    secret: abc" }, /:3: `notify.0.secret` must be written \$\{VARIABLE\}/],
  [{ config: "lanes:\n\tclaude: {}" }, /:2: Tabs/],
  [{ config: "# Mine\rchecks: [a]\rlanez: {}\r" }, /:3: unknown key `lanez`/],
  [{ config: "```yaml\nchecks: [a]\n```" }, /:1: this is the fence of a Markdown block/],
  [{ config: "lanes:\n  a:\n    agent:\u00A0codex\n    model: b" }, /:3: this line has a non-breaking space/],
  [{ files: { "belay.yml": "lanes: {}" } }, /Rename it to belay\.yaml/],
])("names the file, line and fix for %j", (options, message) => {
  expect(() => policyOf(options)).toThrow(message);
});

it.each([
  [
    DURATION,
    { "90s": 90_000, "45m": 2_700_000, "1h30m": 5_400_000, "2 hours": 7_200_000, 90: 90_000, "0.5": 500 },
    ["", "0", "-1s", "5x", "1h 5x", "1.000", "soon"],
  ],
  [TOKENS, { 500: 500, "1.5M": 1_500_000, "1.1k": 1100, "1 000": 1000 }, ["", "1.5", "1,5", "-1", "1e99", "Infinity"]],
  [DOLLARS, { 5: 5, "$0.50": 0.5, ".5": 0.5 }, ["", "0", "0,50", "five"]],
])("parses quantities strictly (%#)", (kind, good, bad) => {
  for (const [text, value] of Object.entries(good)) expect(kind.parse(text), text).toBe(value);
  for (const text of bad) expect(kind.parse(text), text).toBe(null);
});

it("gives settings or one located line for any text", () => {
  const piece = fc.constantFrom(
    "lanes",
    "a",
    "budget",
    "env",
    ":",
    ": ",
    "\n",
    "\n  ",
    "- ",
    "[",
    "{",
    "}",
    "&x ",
    "*x",
    "<<",
    "1",
    "~",
    '"',
    "!!set ",
    "__proto__",
  );
  const property = fc.property(fc.array(piece, { maxLength: 20 }), (pieces) => {
    try {
      parseYamlFile({ file: "f", text: pieces.join("") }, projectSchema);
    } catch (error) {
      expect(error.message).toMatch(/^f:\d+: [^\n]+$/);
    }
  });
  fc.assert(property, { seed: 6, numRuns: 1000 });
});

it.each([
  ["belay", projectSchema],
  ["agent-budget", budgetSchema],
])("publishes the current JSON Schema of %s.yaml", async (name, schema) => {
  await expect(`${JSON.stringify(jsonSchemaOf(schema), null, 2)}\n`).toMatchFileSnapshot(
    `../../schema/${name}.schema.json`,
  );
});

it("publishes a schema that takes the short forms, and still refuses a mistake", () => {
  const published = z.fromJSONSchema(jsonSchemaOf(projectSchema));
  const short = { checks: ["npm test"], protect: "test/**", review: "codex", sandbox: "off" };
  const lanes = { a: { agent: "claude", fallback: "codex", sandbox: { ports: 9000, hosts: "a.test" } } };
  const samples = [{ ...short, lanes }, { checks: [{ rn: "npm test" }] }, { review: ["codex"] }];
  expect(samples.map((sample) => published.safeParse(sample).success)).toEqual([true, false, false]);
});

describe("the project", () => {
  it("is the nearest folder with belay.yaml, by its real path, unless that file names it", async () => {
    const { dir, path, write } = makeProject({ files: { "belay.yaml": "# project: no", "a/b/c": "" } });
    symlinkSync(dir, path("../link"));
    expect(await locateProject(path("../link/a/b"))).toEqual({ name: dir, root: dir });
    write("belay.yaml", "project: shop\nlanes: [broken");
    expect(await locateProject(dir)).toEqual({ name: "shop", root: dir });
  });

  it.each([
    ["folder", (path) => mkdirSync(path)],
    ["file", (path) => writeFileSync(path, "")],
  ])("is not moved by an empty %s named .git, as an agent's sandbox makes", async (_, make) => {
    const { dir, path, exec } = makeProject({ files: { "a/b/c": "" } });
    make(path("a/.git"));
    expect(await locateProject(path("a/b"))).toEqual({ name: path("a/b"), root: path("a/b") });
    await exec(["git", "init"]);
    expect(await locateProject(path("a/b"))).toEqual({ name: dir, root: dir });
  });

  it("is the main worktree for a linked one, whose jobs still run in the linked one", async () => {
    const { dir, path, env, write } = makeProject();
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
        cwd: dir,
        env,
        stdio: "ignore",
      });
    git("init");
    git("commit", "--allow-empty", "-m", "first");
    git("worktree", "add", "../linked");
    mkdirSync(path("../linked/src"));
    write(".claude/agent-budget.yaml", "max_subagents: 7");
    expect(loadConfig(path("../linked"), AGENTS, process.env).budget.max_subagents).toBe(7);
    expect(await locateProject(path("../linked/src"))).toEqual({ name: dir, root: path("../linked") });
  });
});

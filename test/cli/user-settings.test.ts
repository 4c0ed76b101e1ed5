import { expect, it } from "vitest";
import { policyFor } from "../../src/config/policy.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { landingProject } from "../kit/landing.ts";
import { receiver } from "../kit/notify.ts";
import { makeProject } from "../kit/project.ts";
import { sh } from "../kit/queue.ts";
import { repositoryProject } from "../kit/repository.ts";
import { describeSandboxed, sandboxProject } from "../kit/sandbox.ts";
import { enrol } from "../kit/serve.ts";

const FILE = "../user/.config/belay/belay.yaml";
const configWith = (user, config) => {
  const project = makeProject({ files: { [FILE]: user }, config });
  return configOf(project.dir, project.env);
};

it("lays a project's settings over the user's", async () => {
  const user = {
    rules: [{ command: "make *", verdict: "deny" }],
    lanes: {
      fast: { agent: "claude", model: "haiku", concurrency: 2, env: { A: "user", B: "user" } },
      other: { agent: "claude", args: ["--x"] },
    },
    prices: { "local-*": { input: 1, output: 1 }, mine: { input: 1, output: 1 } },
    sandbox: { hosts: ["a.test"], mode: "require" },
    notify: [{ slack: "https://chat.test/a" }, { slack: "https://chat.test/b" }],
  };
  const own = {
    rules: [{ command: "make all", verdict: "allow" }],
    lanes: { fast: { model: "sonnet", env: { A: "own" } }, other: { agent: "codex" } },
    prices: { mine: { input: 2, output: 2 } },
    sandbox: { hosts: ["b.test"] },
    notify: [{ slack: "https://chat.test/a", on: "trip" }],
  };
  const project = makeProject({ files: { [FILE]: user }, config: own });
  const config = configOf(project.dir, project.env);
  const policy = policyFor(config, { target: { lane: "fast" }, limits: {} });
  expect(policy.lane).toMatchObject({
    agent: "claude",
    model: "sonnet",
    concurrency: 2,
    env: { A: "own", B: "user" },
    sandbox: { mode: "require", network: { hosts: ["a.test", "b.test"] } },
  });
  expect(config.lanes.get("other").lane).toMatchObject({ agent: "codex", args: [] });
  expect(policy.prices.map(({ pattern, rates }) => [pattern, rates.input])).toEqual([
    ["mine", 2],
    ["local-*", 1],
  ]);
  expect(policy.notify.map(({ target, on }) => [target.url.at(-1), on.length])).toEqual([
    ["a", 1],
    ["b", 4],
  ]);
  expect((await project.belay(["explain", "make all", "--json"])).json.verdict).toBe("deny");

  const { settings } = (await project.belay(["doctor", "--json"], { env: { PATH: "/nonexistent" } })).json;
  const users = settings.filter(({ file }) => file === project.path(FILE));
  expect(
    users
      .filter(({ overridden }) => overridden)
      .map(({ setting }) => setting)
      .sort(),
  ).toEqual(["lanes.fast.env.A", "lanes.fast.model", "lanes.other.agent", "prices.mine"]);
  expect(users.map(({ setting }) => setting)).toEqual(
    expect.arrayContaining(["rules.0", "sandbox.hosts", "lanes.fast.concurrency"]),
  );
});

it.each([
  ["checks: [npm test]", /belay\/belay\.yaml:1: `checks` belongs in a project's own/],
  ["lanes:\n  a:\n    agent: claude\n    fallback: nope", /belay\/belay\.yaml:4: lane `a`: `fallback`/],
  ["rules:\n  - verdict: deny", /belay\/belay\.yaml:2: a rule needs/],
])("names the user's file for a fault in %j", (text, message) => {
  expect(() => configWith(text, { lanes: { a: { agent: "claude", model: "haiku" } } })).toThrow(message);
});

describeSandboxed("the user's settings", () => {
  it("cannot be made or changed by a job, even in a folder that it may write", async () => {
    const project = sandboxProject();
    project.env.XDG_CONFIG_HOME = project.env.TMPDIR;
    await project.job([
      { run: "mkdir -p $TMPDIR/belay; echo x > $TMPDIR/belay/belay.yaml" },
      `echo x > ${project.env.TMPDIR}/belay/belay.yaml`,
    ]);
    expect([project.exists("../tmp/belay/belay.yaml"), (await project.denied()).length]).toEqual([false, 1]);
  });
});

it("keeps a lasting rule for one project or for all, until it is removed", async () => {
  const config = { sandbox: "off", rules: [{ command: "touch *", verdict: "ask" }], approvals: { wait: 0 } };
  const one = repositoryProject({ config });
  const other = repositoryProject({ config, env: { BELAY_HOME: one.env.BELAY_HOME } });
  const credentials = await enrol(one, { clerk: { projects: [one.dir] } });
  const steps = one.promptOf(["touch a"]);
  const ask = async () => (await one.belay(["run", "--agent", "a", "--json", steps])).json.approvals[0].id;
  const approve = (id, who, ...flags) =>
    one.belay(["approve", id, "--always", ...flags], { env: { BELAY_CREDENTIAL: credentials[who] } });
  const verdicts = async (project) => {
    const input = ["here", "all"].map((name) => JSON.stringify({ command: `touch ${name}` })).join("\n");
    const { stdout } = await project.belay(["explain", "--batch"], { input });
    return stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).verdict);
  };
  const [first, second] = [await ask(), await ask()];

  await approve(first, "clerk", "--allow", "touch here");
  expect((await approve(second, "clerk", "--allow", "touch all", "--user")).stderr).toContain("only in some projects");
  await approve(second, "lead", "--allow", "touch all", "--user");
  expect([await verdicts(one), await verdicts(other)]).toEqual([
    ["allow", "allow"],
    ["ask", "allow"],
  ]);
  await other.job(["touch all"]);
  expect(other.exists("all")).toBe(true);
  expect((await other.belay(["rules", "list", "--json"])).json).toMatchObject({
    rules: [{ id: second, project: null, expires_at: null, added_by: "lead" }],
    in_settings: [{ file: other.path("belay.yaml") }],
  });

  await other.belay(["rules", "remove", second]);
  expect(await verdicts(one)).toEqual(["allow", "ask"]);
});

it("tells the user's receiver once that branches are ready, when the last job has stopped", async () => {
  const chat = await receiver();
  const project = landingProject({ config: { sandbox: "off", checks: ["true"] } });
  project.write(FILE, { notify: [{ ntfy: `${chat.url}/topic` }] });
  for (const script of ["touch one", "touch two"]) await project.submit("--worktree", ...sh(script));
  await project.drain();
  await chat.has(1);
  await expect.poll(project.processes).toBe(0);
  expect(chat.got.map(({ json }) => json.title)).toEqual(["2 branches are ready to land"]);
});

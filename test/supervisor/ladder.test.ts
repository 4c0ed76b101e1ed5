import { describe, expect, it } from "vitest";
import { exitCodeOf } from "../../src/cli/exit-codes.ts";
import { agentLog, scriptedLane, usage } from "../kit/project.ts";
import { supervised } from "../kit/supervisor.ts";

const ANSWER = { end: "Done." };
const SNAPSHOTS = { snapshots: { enabled: true } };
const causes = ({ attempts }) => attempts.map(({ cause }) => cause);
const briefs = (project) => agentLog(project).flatMap(({ brief }) => brief ?? []);
const fail = (error) => ({ send: { type: "end", error } });

/** Runs one job, whose agent plays one list of steps for each attempt. */
async function runScripted(attempts, { config = {}, files = {}, noWait = false, ...request } = {}) {
  const supervisor = await supervised({ lanes: { bot: scriptedLane(...attempts) }, ...config }, { files });
  return { ...supervisor, job: await supervisor.run("bot", "Do the task.", request, { noWait }) };
}

describe("checks", () => {
  it("never tell an agent that is out of budget to continue, nor consult for it", async () => {
    const { run } = await supervised({ lanes: { bot: { ...scriptedLane([usage("a", 100), ANSWER]), peer: "bot" } } });
    const job = await run("bot", "Do the task.", { limits: { tokens: 100 }, checks: ["false"] });
    expect({ signal: job.signal, causes: causes(job), consults: job.consults }).toEqual({
      signal: "tokens",
      causes: ["start"],
      consults: [],
    });
  });

  it("do not take a provider's words in their output for the provider's state", async () => {
    const checks = ["echo 'API Error: 429 rate limit, try again in 1 hour'; false"];
    const { job } = await runScripted([[ANSWER]], { checks });
    expect(causes(job)).toEqual(["start", "retry", "retry"]);
  });

  it("are skipped at the threshold only if optional", async () => {
    const breakers = { threshold: 2, on_open: "skip" };
    const run = async (check) => (await runScripted([[ANSWER]], { config: { breakers, checks: [check] } })).job;
    expect(await run({ run: "false", optional: true })).toMatchObject({
      state: "done",
      attempts: [{}, {}],
      checks: [{ ok: false }],
    });
    expect((await run("false")).state).toBe("blocked");
  });

  it("are required when asked for by name, and are skipped at once for a plain program if optional", async () => {
    const { run } = await supervised({ checks: [{ run: "false", optional: true }] });
    const optional = exitCodeOf(await run(["true"], "true"));
    const named = exitCodeOf(await run(["true"], "true", { checks: ["false"] }));
    expect({ optional, named }).toEqual({ optional: 0, named: 3 });
  });

  it.each([
    ["echo 'ok 1 - returns 403 Forbidden for guests'; echo '1 failed'", 3],
    ["echo 'cannot open /etc/app: Permission denied'", 1],
  ])("go straight to a person only if they end on a refusal: %s", async (check, attempts) => {
    const { job } = await runScripted([[ANSWER]], { checks: [`${check}; false`] });
    expect(job.attempts.length).toBe(attempts);
  });

  it.each([
    [false, ["start"]],
    [true, ["start", "retry", "retry"]],
  ])("rerun a plain program only if its lane asks (%s)", async (rerun, expected) => {
    const { run } = await supervised({ lanes: { p: { agent: "command", command: ["true"], rerun } } });
    const job = await run("p", "x", { checks: ["false"] });
    expect({ state: job.state, causes: causes(job) }).toEqual({ state: "blocked", causes: expected });
  });

  it("run after edits to matching files, inform the agent, and pause under their own breaker", async () => {
    const edits = [
      "echo 1 > notes.md",
      ...[1, 2, 3].map((n) => `mkdir -p src; echo bad${n} > src/a.py`),
      "echo good > src/a.py",
    ];
    const checks = [{ run: "echo ran >> ../runs; ! grep bad src/a.py", after_edit: "*.py", threshold: 2 }];
    const steps = [...edits.map((sh) => ({ sh })), ANSWER];
    const { job, project, breakers } = await runScripted([steps], { config: { ...SNAPSHOTS, checks } });
    expect(job).toMatchObject({ state: "done", attempts: [{}] });
    const warnings = agentLog(project).flatMap(({ reply }) => reply?.warning ?? []);
    expect(warnings).toEqual([
      expect.stringMatching(/bad1$/),
      expect.stringMatching(/bad2.*will not run after edits/s),
    ]);
    expect({ runs: project.read("../runs"), breakers: await breakers() }).toEqual({
      runs: "ran\n".repeat(3),
      breakers: [],
    });
  });
});

it("the original checks run in a copy that cannot write into the workspace's build output", async () => {
  const { job, project } = await runScripted([[{ sh: "rm test/a.sh; echo new > source" }, ANSWER]], {
    config: { ...SNAPSHOTS, sandbox: "auto" },
    files: { "test/a.sh": "", source: "old", ".gitignore": "dist/", "dist/out": "" },
    checks: ["mkdir -p dist; cp source dist/out"],
  });
  expect(job.state).toBe("done");
  expect(project.read("dist/out")).toBe("new\n");
});

it("a peer can only read, shares the budget, and buys one more attempt with its advice", async () => {
  const lanes = {
    bot: { ...scriptedLane([ANSWER], [ANSWER], [ANSWER], [{ sh: "touch fixed" }, ANSWER]), peer: "peer" },
    peer: scriptedLane([{ sh: "touch by-peer" }, usage("a", 70), { end: "Create the file." }]),
  };
  const { run, project } = await supervised({ lanes });
  const job = await run("bot", "Do the task.", { checks: ["test -e fixed"] });
  expect(job).toMatchObject({ state: "done", answer: "Done.", usage: { tokens: 70 }, consults: [{ lane: "peer" }] });
  expect({
    causes: causes(job),
    lastAttempt: job.attempts.at(-1).number,
    peerWrote: project.exists("by-peer"),
  }).toEqual({
    causes: ["start", "retry", "retry", "advice"],
    lastAttempt: 4,
    peerWrote: false,
  });
  expect(briefs(project).slice(3)).toEqual([
    expect.stringMatching(/Do the task.*`test -e fixed` failed/s),
    expect.stringContaining("Create the file."),
  ]);
});

describe("an agent's own failure", () => {
  const failures = { overloaded: { backoff: "0.01s" } };
  const busy = [fail("API Error: 529 Overloaded")];

  it("is waited out five times if it is the provider's, using no retry", async () => {
    const attempts = [busy, busy, busy, [ANSWER], [ANSWER], [{ sh: "touch fixed" }, ANSWER]];
    const { job: recovered } = await runScripted(attempts, { config: { failures }, checks: ["test -e fixed"] });
    expect({ code: exitCodeOf(recovered), causes: causes(recovered) }).toEqual({
      code: 0,
      causes: ["start", "wait", "wait", "wait", "retry", "retry"],
    });
    const { job } = await runScripted([busy], { config: { failures }, noWait: true });
    expect({ state: job.state, attempts: job.attempts.length, failureClass: job.attempts[0].failure_class }).toEqual({
      state: "queued",
      attempts: 6,
      failureClass: "overloaded",
    });
  });

  it("is handed off in the end if the provider never recovers", async () => {
    const breakers = { infra: { cooldown: "0.01s", max_cooldown: "0.01s" } };
    const { job } = await runScripted([busy], { config: { failures, breakers } });
    expect({ state: job.state, attempts: job.attempts.length }).toEqual({ state: "blocked", attempts: 30 });
  });

  it("starts counting again once the provider has let work through", async () => {
    const attempts = Array.from({ length: 7 }, (_, n) => [{ sh: `echo ${n}` }, ...busy]);
    // A job that ran out of waits would be held for its lane, and the clock must not skip that.
    const { job } = await runScripted([...attempts, [ANSWER]], { config: { failures }, noWait: true });
    expect(job.state).toBe("done");
  });

  it.each([
    ["Not logged in · Please run /login", ["start"], "1"],
    ["SyntaxError: Unexpected end of JSON input", ["start", "retry", "retry"], "3"],
    ["Prompt is too long", ["start", "retry", "retry"], "1"],
  ])("%j goes its class's way", async (error, expected, conversation) => {
    const { job } = await runScripted([[fail(error)]]);
    expect({ state: job.state, causes: causes(job), conversation: job.attempts.at(-1).conversation }).toEqual({
      state: "blocked",
      causes: expected,
      conversation,
    });
  });
});

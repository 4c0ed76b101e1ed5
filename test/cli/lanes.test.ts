import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { policyFor } from "../../src/config/policy.ts";
import { viewLaneBreakers } from "../../src/supervisor/breakers/lanes.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { readRecord } from "../../src/supervisor/jobs/record.ts";
import { agentLog, makeProject, ROOT, scriptedLane, usage } from "../kit/project.ts";
import { gate, open, withQueue } from "../kit/queue.ts";
import { MINUTE, supervisorOf } from "../kit/supervisor.ts";

const QUICK = {
  sandbox: "off",
  snapshots: { enabled: false },
  failures: { overloaded: { backoff: "0.01s", max_waits: 1 } },
};
const projectOf = (lanes, more = {}) => withQueue(makeProject({ config: { ...QUICK, lanes, ...more } }));
/** A plain program that runs its task as a shell script. */
const shell = (more = {}) => ({ agent: "command", command: ["sh", "-c", "{prompt}"], ...more });
const fail = (error) => ({ send: { type: "end", error } });
const DONE = { end: "done" };
const BUSY = "echo 'API Error: 529 Overloaded' >&2; exit 1";
const QUOTA = "You've hit your usage limit. Try again in 3 hours.";
const lanesOf = ({ attempts }) => attempts.map(({ lane }) => lane).join(" ");
const logOf = (project) => project.read("../state/belay.log").trim().split("\n");

async function inProcess(lanes, more = {}) {
  const project = projectOf(lanes, more);
  const supervisor = await supervisorOf(project);
  const show = (job) => readRecord(supervisor.rt, { project: project.dir, id: job.id });
  return { ...supervisor, project, show, breakers: () => viewLaneBreakers(supervisor.rt, project.dir) };
}

describe("the incident", () => {
  const GAPS = ["echo 'verification_command: true'", "date > out; echo 'artifact: out'"];
  const MENDED = "echo 42 > out; printf 'artifact: out\\nverification_command: cat out\\nverification_value: 42'";

  it("launches at most 12 of 33 failing jobs, and closes on the first probe after the fault has ended", async () => {
    const { run, advance, log, breakers } = await inProcess({
      macro: shell({ evidence: "required", when_open: "drop" }),
    });
    const jobs = [];
    for (let n = 0; n < 33; n++) {
      jobs.push(
        await run("macro", GAPS[n % 2], {
          title: `${n % 3 ? "" : "[retry] "}매크로 브리핑 2026-01-0${5 + (n >> 4)} ${n}:30`,
        }),
      );
      advance((17 * 60 * MINUTE) / 32);
    }
    const launched = jobs.filter(({ attempts }) => attempts.length > 0);
    expect(launched.length).toBeLessThanOrEqual(12);
    expect(new Set(launched.map(({ code }) => code))).toEqual(
      new Set(["execution_artifact_path_not_found", "missing_verification_command"]),
    );
    expect(log.filter((line) => line.includes(" AGENT_EVIDENCE_GATE_CB_BLOCKED agent=macro "))).toHaveLength(
      33 - launched.length,
    );
    expect((await run("macro", MENDED, { title: "Another task" })).state).toBe("done");

    const [{ wait_s }] = await breakers();
    advance(wait_s * 1000 - 1);
    expect((await run("macro", MENDED, { title: "매크로 브리핑 2026-01-07" })).state).toBe("dropped");
    advance(1);
    expect((await run("macro", MENDED, { title: "매크로 브리핑 2026-01-07" })).state).toBe("done");
    expect(await breakers()).toEqual([]);
  });

  it("never shuts a health check for longer than its max_cooldown", async () => {
    const breakers = { threshold: 2, window: "60m", cooldown: "30m", max_cooldown: "30m" };
    const { run, advance } = await inProcess({ guardian: shell({ breakers, when_open: "drop" }) });
    let launches = "";
    for (let n = 0; n < 14; n++, advance(10 * MINUTE)) launches += (await run("guardian", BUSY)).attempts.length;
    expect(launches).toBe("11001001001001");
  });
});

describe("a lane's breakers", () => {
  it("open on three provider failures however worded, log each refusal, and can be reset", async () => {
    const project = projectOf({ any: shell() }, { log_file: "../refusals.log" });
    const run = (script, ...flags) => project.belay(["run", "--agent", "any", "--json", "--prompt", script, ...flags]);
    for (const text of ["API Error: 529 Overloaded", "Rate limit reached", "API Error: Connection error."])
      await run(`echo '${text}' >&2; exit 1`);
    const held = await run("touch ran", "--no-wait", "--title", 'a\u2028b" agent=other');
    expect([held.code, held.json]).toMatchObject([
      5,
      { state: "queued", code: "AGENT_INFRA_CB_BLOCKED", retry_at: expect.any(String) },
    ]);
    const worker = await project.belay(["worker", "--once", "--no-wait"]);
    expect([worker.code, worker.stderr]).toEqual([
      5,
      expect.stringMatching(/waits for lane any, which keeps failing \(until /),
    ]);
    const [line, ...more] = project.read("../refusals.log").trim().split("\n");
    expect([line, more]).toEqual([
      expect.stringMatching(/^\d{4}-\S+Z AGENT_INFRA_CB_BLOCKED agent=any action=held .* title="a b\\" agent=other"/),
      [],
    ]);
    expect(held.stderr).toContain(line);

    const [breaker] = (await project.belay(["breaker", "list", "--json"])).json.breakers;
    expect(breaker).toMatchObject({ context: "infra:any", state: "open", error_count: 3 });
    await project.belay(["breaker", "record-success", "--context", "infra:any"]);
    expect((await project.belay(["status"])).stdout).toMatch(/infra:any +open for/);
    const waiting = project.drain();
    await project.belay(["breaker", "reset", "--context", "any"]);
    expect([(await waiting).code, project.exists("ran")]).toEqual([0, true]);
  });

  it("are not shut by one bad task, which is itself refused on any lane", async () => {
    const { run, log } = await inProcess({ a: shell({ when_open: "drop" }), b: shell({ when_open: "drop" }) });
    for (const [lane, n] of [
      ["a", 1],
      ["b", 2],
      ["a", 3],
    ])
      await run(lane, `echo "no table after ${n}ms" >&2; exit 1`, { title: `Import #${n}` });
    for (const title of ["x", "y", "z"]) await run("a", "true", { title, checks: [`echo ${title}; false`] });
    expect(await run("b", "true", { title: "Retry 2: import #4" })).toMatchObject({
      state: "dropped",
      code: "BUS_CB_BLOCKED",
    });
    expect([(await run("a", "true", { title: "Export" })).state, log.length]).toEqual(["done", 1]);
  });

  it("do not add up a task's rare failures between its successes", async () => {
    const { run, advance } = await inProcess({ a: shell() });
    for (const script of ["false", "true", "false", "true", "false", "true"]) {
      expect((await run("a", script, { title: "Sync" })).attempts).toHaveLength(1);
      advance(20 * MINUTE);
    }
  });

  it("count evidence gaps against the lane once they span two families", async () => {
    const { run } = await inProcess({ a: shell({ when_open: "drop" }) });
    const states = [];
    for (const title of ["one", "one", "two", "three"])
      states.push((await run("a", "true", { title, evidence: { artifacts: ["none"] } })).code);
    expect(states).toEqual([...Array(3).fill("execution_artifact_path_not_found"), "AGENT_INFRA_CB_BLOCKED"]);
  });

  it("let a healthy job through although a bad task keeps taking the probe", async () => {
    const { run, advance } = await inProcess({ a: shell({ when_open: "drop" }) });
    const gap = (title) => run("a", "true", { title, evidence: { artifacts: ["none"] } });
    for (const title of ["Other", "Bad", "Bad"]) await gap(title);
    advance(45 * MINUTE);
    expect([(await gap("Bad")).state, (await run("a", "true")).state]).toEqual(["failed", "done"]);
  });

  it("forget a gap that successes have followed, and a plain program's 401", async () => {
    const { run, advance } = await inProcess({ a: shell({ when_open: "drop" }) });
    for (const title of ["Other", null, "Bad", "Bad"]) {
      await run("a", "true", title ? { title, evidence: { artifacts: ["none"] } } : {});
      advance(title === "Other" ? MINUTE : 60 * MINUTE);
    }
    await run("a", "echo 'HTTP 401: Bad credentials' >&2; exit 1");
    expect((await run("a", "true")).state).toBe("done");
  });

  it("refuse two tasks that take turns to fail in the same way", async () => {
    const { run, advance } = await inProcess({ a: shell({ when_open: "drop" }) });
    let launched = 0;
    for (let n = 0; n < 33; n++, advance(32 * MINUTE))
      launched += (await run("a", "echo no database >&2; exit 1", { title: n % 2 ? "Macro" : "Prices" })).attempts
        .length;
    expect(launched).toBeLessThan(17);
  });

  it("count a job once, however many attempts it made", async () => {
    const project = projectOf({ bot: scriptedLane([fail("API Error: 529 Overloaded")]) });
    const { code, json } = await project.belay(["run", "--agent", "bot", "--no-wait", "--json", "task"]);
    expect([code, json]).toMatchObject([
      5,
      { state: "queued", code: "llm_infra_failure_retry_deferred", attempts: [{}, {}] },
    ]);
    await project.belay(["resume", "last", "--no-wait"]);
    expect((await project.belay(["breaker", "list", "--json"])).json.breakers).toMatchObject([
      { state: "closed", error_count: 1 },
    ]);
    await project.belay(["breaker", "reset", "--context", "bot"]);
    expect((await project.show("last")).retry_at).toBeNull();
    expect(logOf(project)[0]).toContain("llm_infra_failure_retry_deferred agent=bot class=overloaded");
  });

  it("log but admit under mode: observe", async () => {
    const { run, log } = await inProcess({ a: shell({ breakers: { threshold: 1, infra: { mode: "observe" } } }) });
    await run("a", BUSY);
    expect([(await run("a", "true")).state, log]).toEqual([
      "done",
      [expect.stringContaining("agent=a action=observed")],
    ]);
  });

  it("admit one probe, with its children, and free its place if it is cancelled", async () => {
    const project = projectOf({ a: shell({ breakers: { threshold: 1, cooldown: "0.1s" } }) });
    await project.belay(["run", "--agent", "a", BUSY]);
    const probe = await project.submit(
      "--agent",
      "a",
      "--role",
      "reviewer",
      `belay run --agent a true && touch "$HOME/asked"; ${gate("go")}`,
    );
    const next = await project.submit("--agent", "a", "--role", "reviewer", "true");
    const worker = project.drain();
    await expect.poll(() => project.exists("../user/asked")).toBe(true);
    expect((await project.show(next)).attempts).toEqual([]);
    await project.belay(["cancel", probe]);
    await worker;
    open(project, "go");
    expect([
      (await project.show(next)).state,
      (await project.belay(["breaker", "list", "--json"])).json.breakers,
    ]).toEqual(["done", []]);
  });

  it("take no probe for a job that another breaker refuses", async () => {
    const { run, advance, breakers } = await inProcess({
      a: shell({ when_open: "drop", breakers: { threshold: 1, infra: { cooldown: "1m" } } }),
    });
    await run("a", "exit 3", { title: "Bad" });
    await run("a", BUSY, { title: "Other" });
    advance(2 * MINUTE);
    expect((await run("a", "true", { title: "Bad" })).state).toBe("dropped");
    expect((await breakers())[0]).toMatchObject({ context: "infra:a", wait_s: 0 });
  });
});

describe("routing", () => {
  it("parks one job while A's quota and B's login are out, skips C, and probes once after the reset", async () => {
    const able = { capabilities: "tool" };
    const { run, work, advance, log, show, breakers, project } = await inProcess({
      a: { ...scriptedLane([usage("m", 500), fail(QUOTA)], [DONE]), ...able, fallback: ["c", "b"] },
      b: { ...scriptedLane([fail("Not logged in · Please run /login")]), ...able, fallback: "a" },
      c: scriptedLane([DONE]),
    });
    const submit = () => run("a", "task", { key: "k", needs: ["tool"], role: "planner" });
    const job = await submit();
    expect(job).toMatchObject({
      state: "queued",
      lane: "b",
      role: "planner",
      usage: { tokens: 500 },
      retry_at: "2026-01-05T11:00:00.000Z",
    });
    expect(await breakers()).toMatchObject([
      { context: "login:b", state: "open", escalated: true },
      { context: "quota:a", state: "open" },
    ]);
    const told = log.length;
    for (let minute = 1; minute < 180; minute++) {
      advance(MINUTE);
      expect(await submit()).toMatchObject({ id: job.id, attempts: [{}, {}] });
    }
    expect([log.length, log.filter((line) => line.includes("AGENT_LOGIN_FAILED agent=b")).length]).toEqual([told, 1]);
    advance(MINUTE);
    await work();
    const done = await show(job);
    expect([done.state, done.lane, lanesOf(done), done.attempts[2].conversation]).toEqual(["done", "a", "a b a", "2"]);
    expect(agentLog(project).filter(({ brief }) => brief)[1].brief).toContain("Another agent was at work");
  });

  it("shares spent quota between the lanes of one account, and holds a started job that would be dropped", async () => {
    const lane = (...attempts) => ({ ...scriptedLane(...attempts), account: "team", when_open: "drop" });
    const { run } = await inProcess({ a: lane([fail(QUOTA)]), b: lane([DONE]), c: scriptedLane([DONE]) });
    const states = [await run("a", "one"), await run("b", "two", { key: "k" }), await run("c", "two", { key: "k" })];
    expect(states.map(({ state }) => state)).toEqual(["queued", "dropped", "done"]);
  });

  it("hands off a bad login, holds the next job, and takes a resume as the probe", async () => {
    const project = projectOf({ a: shell({ rerun: true }) });
    const first = await project.belay([
      "run",
      "--agent",
      "a",
      "--json",
      "test -e key || { echo 'Invalid API key' >&2; exit 1; }",
    ]);
    const second = await project.submit("--agent", "a", "true");
    expect([first.code, (await project.show(second)).waits_for]).toEqual([
      3,
      expect.stringContaining("whose login fails"),
    ]);
    project.write("key", "");
    expect((await project.belay(["resume", first.json.id])).code).toBe(0);
    expect((await project.drain()).json.jobs).toMatchObject([{ state: "done" }]);
  });

  it("falls back past a missing program and a provider that stays down, through a cycle, unless it is pinned", async () => {
    const project = projectOf({
      a: { agent: "command", command: ["./missing"], fallback: "b" },
      b: { ...scriptedLane([fail("API Error: 529 Overloaded")]), fallback: ["a", "c"] },
      c: { ...scriptedLane([DONE]), fallback: "b" },
    });
    const run = async (...flags) => (await project.belay(["run", "--agent", "a", "--json", ...flags, "task"])).json;
    const moved = await run();
    expect([moved.state, moved.lane, lanesOf(moved)]).toEqual(["done", "c", "a b b c"]);
    expect(await run("--no-fallback")).toMatchObject({ state: "failed", lane: "a" });
    await run();
    expect(lanesOf(await run())).toBe("b b c");
    expect(logOf(project).join("\n")).toContain("AGENT_INFRA_CB_BLOCKED agent=a action=rerouted to=b breaker=infra:a");
  });

  it("drops at submission with the reason, and can resume what it dropped", async () => {
    const project = projectOf({ a: shell({ when_open: "drop", breakers: { threshold: 1 } }) });
    await project.belay(["run", "--agent", "a", BUSY]);
    expect(await project.belay(["submit", "--agent", "a", "true"])).toMatchObject({
      code: 5,
      stderr: expect.stringMatching(/dropped: .*keeps failing/),
    });
    expect((await project.belay(["wait"])).code).toBe(5);
    await project.belay(["breaker", "reset", "--context", "infra:a"]);
    expect((await project.belay(["resume", "last"])).code).toBe(0);
  });
});

describe("daily caps", () => {
  it("keep a started job off a fallback that has reached its own", async () => {
    const { run } = await inProcess({
      a: { ...scriptedLane([fail(QUOTA)]), fallback: "b" },
      b: { ...scriptedLane([usage("m", 9)]), daily_tokens: 5 },
    });
    await run("b", "spend");
    expect(await run("a", "task")).toMatchObject({ state: "queued", lane: "a" });
  });

  it.each([
    ["a lane's tokens", { daily_tokens: 1000 }, {}, "done"],
    ["the project's cost", {}, { daily_cost: 1 }, "queued"],
  ])("on %s hold further jobs until the next day", async (_, own, project, other) => {
    const spends = scriptedLane([usage("m", 600, { cost_usd: 0.6 }), DONE]);
    const { run, work, advance, show, rt } = await inProcess({ a: { ...spends, ...own }, b: spends }, project);
    const jobs = [await run("a", "1"), await run("a", "2"), await run("a", "3"), await run("b", "4")];
    expect(jobs.map(({ state }) => state)).toEqual(["done", "done", "queued", other]);
    expect(jobs[2].waits_for).toContain("has used its daily");
    advance(Date.parse(jobs[2].retry_at) - rt.clock.nowMs());
    expect((await run("a", "3 again")).state).toBe("done");
    await work();
    expect((await show(jobs[3])).attempts.length).toBe(other === "done" ? 1 : 0);
  });
});

it("the example deployment loads, and refuses its portfolio lane a job that collects data", async () => {
  const project = withQueue(
    makeProject({ files: { "belay.yaml": readFileSync(join(ROOT, "examples/analysts/belay.yaml"), "utf8") } }),
  );
  const config = configOf(project.dir);
  const routeOf = (lane) =>
    policyFor(config, { target: { lane }, limits: {} })
      .route.map(({ name }) => name)
      .join(" ");
  expect(["codex", "cowork", "ron", "analyst-pm"].map(routeOf)).toEqual([
    "codex cowork ron",
    "cowork ron",
    "ron cowork",
    "analyst-pm",
  ]);
  expect(config.schedules.map(({ settings }) => config.lanes.get(settings.agent).lane.whenOpen)).toEqual(
    Array(5).fill("drop"),
  );

  const submit = (...args) => project.belay(["submit", "--agent", "analyst-pm", ...args, "task"]);
  for (const args of [
    ["--title", "시장 데이터 수집"],
    ["--needs", "data-collection"],
  ])
    expect(await submit("--role", "portfolio", ...args)).toMatchObject({
      code: 5,
      stderr: expect.stringContaining("needs data-collection"),
    });
  expect(await submit()).toMatchObject({ code: 5, stderr: expect.stringContaining("does not take the worker role") });
  expect(await project.jobs()).toEqual([]);

  const { scheduler, advance } = await supervisorOf(project);
  await scheduler().fireDue();
  advance(24 * 60 * MINUTE);
  await scheduler().fireDue();
  expect((await project.jobs()).map(({ lane, state }) => `${lane} ${state}`)).toEqual(
    config.schedules.map(({ settings }) => `${settings.agent} queued`),
  );
  const { checks } = (await project.belay(["doctor", "--json"])).json;
  expect(checks.filter(({ name }) => name.startsWith("schedule")).map(({ status }) => status)).toEqual(
    Array(5).fill("ok"),
  );
});

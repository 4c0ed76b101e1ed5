import { describe, expect, it } from "vitest";
import { exitCodeOf } from "../../src/cli/exit-codes.ts";
import { agentLog, scriptedLane, usage } from "../kit/project.ts";
import { MINUTE, supervised } from "../kit/supervisor.ts";

const failures = { overloaded: { backoff: "0.01s", max_waits: 1 } };
const withLanes = (lanes, more = {}) => supervised({ failures, lanes, ...more });
/** A plain program that runs its task as a shell script. */
const shell = (more = {}) => ({ agent: "command", command: ["sh", "-c", "{prompt}"], ...more });
const fail = (error) => ({ send: { type: "end", error } });
const DONE = { end: "done" };
const BUSY = "echo 'API Error: 529 Overloaded' >&2; exit 1";
const QUOTA = "You've hit your usage limit. Try again in 3 hours.";
const lanesOf = ({ attempts }) => attempts.map(({ lane }) => lane).join(" ");

describe("the incident", () => {
  const GAPS = ["echo 'verification_command: true'", "date > out; echo 'artifact: out'"];
  const MENDED = "echo 42 > out; printf 'artifact: out\\nverification_command: cat out\\nverification_value: 42'";

  it("launches at most 12 of 33 failing jobs, and closes on the first probe after the fault has ended", async () => {
    const { run, advance, log, breakers } = await withLanes({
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
    const { run, advance } = await withLanes({ guardian: shell({ breakers, when_open: "drop" }) });
    let launches = "";
    for (let n = 0; n < 14; n++, advance(10 * MINUTE)) launches += (await run("guardian", BUSY)).attempts.length;
    expect(launches).toBe("11001001001001");
  });
});

describe("a lane's breakers", () => {
  it("are not shut by one bad task, which is itself refused on any lane", async () => {
    const { run, log } = await withLanes({ a: shell({ when_open: "drop" }), b: shell({ when_open: "drop" }) });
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
    expect({ state: (await run("a", "true", { title: "Export" })).state, refusals: log.length }).toEqual({
      state: "done",
      refusals: 1,
    });
  });

  it("do not add up a task's rare failures between its successes", async () => {
    const { run, advance } = await withLanes({ a: shell() });
    for (const script of ["false", "true", "false", "true", "false", "true"]) {
      expect((await run("a", script, { title: "Sync" })).attempts).toHaveLength(1);
      advance(20 * MINUTE);
    }
  });

  it("count evidence gaps against the lane once they span two families", async () => {
    const { run } = await withLanes({ a: shell({ when_open: "drop" }) });
    const states = [];
    for (const title of ["one", "one", "two", "three"])
      states.push((await run("a", "true", { title, evidence: { artifacts: ["none"] } })).code);
    expect(states).toEqual([...Array(3).fill("execution_artifact_path_not_found"), "AGENT_INFRA_CB_BLOCKED"]);
  });

  it("let a healthy job through although a bad task keeps taking the probe", async () => {
    const { run, advance } = await withLanes({ a: shell({ when_open: "drop" }) });
    const gap = (title) => run("a", "true", { title, evidence: { artifacts: ["none"] } });
    for (const title of ["Other", "Bad", "Bad"]) await gap(title);
    advance(45 * MINUTE);
    expect({ bad: (await gap("Bad")).state, healthy: (await run("a", "true")).state }).toEqual({
      bad: "failed",
      healthy: "done",
    });
  });

  it("forget a gap that successes have followed, and a plain program's 401", async () => {
    const { run, advance } = await withLanes({ a: shell({ when_open: "drop" }) });
    for (const title of ["Other", null, "Bad", "Bad"]) {
      await run("a", "true", title ? { title, evidence: { artifacts: ["none"] } } : {});
      advance(title === "Other" ? MINUTE : 60 * MINUTE);
    }
    await run("a", "echo 'HTTP 401: Bad credentials' >&2; exit 1");
    expect((await run("a", "true")).state).toBe("done");
  });

  it("refuse two tasks that take turns to fail in the same way", async () => {
    const { run, advance } = await withLanes({ a: shell({ when_open: "drop" }) });
    let launched = 0;
    for (let n = 0; n < 33; n++, advance(32 * MINUTE))
      launched += (await run("a", "echo no database >&2; exit 1", { title: n % 2 ? "Macro" : "Prices" })).attempts
        .length;
    expect(launched).toBeLessThan(17);
  });

  it("log but admit under mode: observe", async () => {
    const { run, log } = await withLanes({ a: shell({ breakers: { threshold: 1, infra: { mode: "observe" } } }) });
    await run("a", BUSY);
    expect({ state: (await run("a", "true")).state, log }).toEqual({
      state: "done",
      log: [expect.stringContaining("agent=a action=observed")],
    });
  });

  it("take no probe for a job that another breaker refuses", async () => {
    const { run, advance, breakers } = await withLanes({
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
    const { run, work, advance, log, show, breakers, project } = await withLanes({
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
    expect({
      lines: log.length,
      loginFailures: log.filter((line) => line.includes("AGENT_LOGIN_FAILED agent=b")).length,
    }).toEqual({ lines: told, loginFailures: 1 });
    advance(MINUTE);
    await work();
    const done = await show(job.id);
    expect({
      state: done.state,
      lane: done.lane,
      tried: lanesOf(done),
      conversation: done.attempts[2].conversation,
    }).toEqual({ state: "done", lane: "a", tried: "a b a", conversation: "2" });
    expect(agentLog(project).filter(({ brief }) => brief)[1].brief).toContain("Another agent was at work");
  });

  it("shares spent quota between the lanes of one account, and holds a started job that would be dropped", async () => {
    const lane = (...attempts) => ({ ...scriptedLane(...attempts), account: "team", when_open: "drop" });
    const { run } = await withLanes({ a: lane([fail(QUOTA)]), b: lane([DONE]), c: scriptedLane([DONE]) });
    const states = [await run("a", "one"), await run("b", "two", { key: "k" }), await run("c", "two", { key: "k" })];
    expect(states.map(({ state }) => state)).toEqual(["queued", "dropped", "done"]);
  });

  it("hands off a bad login, holds the next job, and takes a resume as the probe", async () => {
    const { project, run, submit, resume, work, show } = await withLanes({ a: shell({ rerun: true }) });
    const first = await run("a", "test -e key || { echo 'Invalid API key' >&2; exit 1; }");
    const second = await submit("a", "true");
    expect({ code: exitCodeOf(first), secondWaitsFor: (await show(second.id)).waits_for }).toEqual({
      code: 3,
      secondWaitsFor: expect.stringContaining("whose login fails"),
    });
    project.write("key", "");
    expect(exitCodeOf(await resume(first.id))).toBe(0);
    await work();
    expect(await show(second.id)).toMatchObject({ state: "done" });
  });

  it("falls back past a missing program and a provider that stays down, through a cycle, unless it is pinned", async () => {
    const { run, log } = await withLanes({
      a: { agent: "command", command: ["./missing"], fallback: "b" },
      b: { ...scriptedLane([fail("API Error: 529 Overloaded")]), fallback: ["a", "c"] },
      c: { ...scriptedLane([DONE]), fallback: "b" },
    });
    const moved = await run("a", "task");
    expect({ state: moved.state, lane: moved.lane, tried: lanesOf(moved) }).toEqual({
      state: "done",
      lane: "c",
      tried: "a b b c",
    });
    expect(await run("a", "task", { noFallback: true })).toMatchObject({ state: "failed", lane: "a" });
    await run("a", "task");
    expect(lanesOf(await run("a", "task"))).toBe("b b c");
    expect(log.join("\n")).toContain("AGENT_INFRA_CB_BLOCKED agent=a action=rerouted to=b breaker=infra:a");
  });
});

describe("daily caps", () => {
  it("keep a started job off a fallback that has reached its own", async () => {
    const { run } = await withLanes({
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
    const { run, work, advance, show, rt } = await withLanes({ a: { ...spends, ...own }, b: spends }, project);
    const jobs = [await run("a", "1"), await run("a", "2"), await run("a", "3"), await run("b", "4")];
    expect(jobs.map(({ state }) => state)).toEqual(["done", "done", "queued", other]);
    expect(jobs[2].waits_for).toContain("has used its daily");
    advance(Date.parse(jobs[2].retry_at) - rt.clock.nowMs());
    expect((await run("a", "3 again")).state).toBe("done");
    await work();
    expect((await show(jobs[3].id)).attempts.length).toBe(other === "done" ? 1 : 0);
  });
});

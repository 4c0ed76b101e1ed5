import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { pendingApprovals } from "../../src/store/approvals.ts";
import { decide } from "../../src/supervisor/approvals/decide.ts";
import { settleTask, submitTask } from "../../src/supervisor/runners/by-hand/stored-task.ts";
import { describeNeeding } from "../kit/needs.ts";
import { hasPostgres, startCluster } from "../kit/postgres.ts";
import { scriptedLane, usage } from "../kit/project.ts";
import { MINUTE } from "../kit/supervisor.ts";
import { BUSY, DAY, DONE, HOUR, NEVER_OPENS, reporting, shell } from "./kit.ts";

function figures(freshEnv) {
  const open = async (lanes, more = {}) => reporting(lanes, { env: await freshEnv(), more });

  it("counts outcomes, causes and runs of failures, for the jobs of the period", async () => {
    const { run, runAll, advance, report } = await open({ a: shell(NEVER_OPENS) });
    await runAll("a", ["false"], { title: "Import 0" });
    advance(2 * DAY);
    for (const n of [1, 2, 3, 4]) {
      await runAll("a", [BUSY], { title: `${n % 2 ? "[retry] " : ""}Import ${n}` });
      await runAll("a", ["true"], { title: "Another task" });
    }
    advance(HOUR);
    await runAll("a", ["true", "false", "false", "false"], { title: "Import 5" });
    const blocked = await run("a", "true", { checks: ["false"] });

    const { total, of } = await report();
    expect(blocked.state).toBe("blocked");
    expect(total).toMatchObject({ jobs: 13, done: 5, failed: 8, failure_rate: 8 / 13, completion: 5 / 13 });
    expect(of.a.causes).toMatchObject([
      { cause: "overloaded", jobs: 4 },
      { jobs: 3 },
      { cause: "check", jobs: 1, job: blocked.id },
    ]);
    expect(of.a.streaks).toEqual([
      {
        title: "Import 4",
        failures: 4,
        from: "2026-01-07T08:01:00.000Z",
        to: "2026-01-07T08:07:00.000Z",
        ongoing: false,
      },
    ]);
    expect(of.a.timeline.slice(-3).map((each) => [each.from.slice(11, 16), each.failure_rate])).toEqual([
      ["07:00", null],
      ["08:00", 0.5],
      ["09:00", 0.8],
    ]);
  });

  it("gives a job to its last lane, and a trip or refusal to the lane that had it", async () => {
    const breakers = { threshold: 1, cooldown: "10m" };
    const { run, runAll, work, advance, report } = await open({
      drops: shell({ breakers, when_open: "drop" }),
      holds: shell({ breakers }),
      moves: shell({ breakers, fallback: "spare" }),
      watches: shell({ breakers: { ...breakers, mode: "observe" } }),
      spare: shell(),
    });
    await runAll("drops", [BUSY, "true", "true"]);
    advance(10 * MINUTE);
    await runAll("drops", [BUSY]);
    await runAll("holds", [BUSY, "true"]);
    expect((await report()).of.holds).toMatchObject({ open: 1, completion: 0, refusals: { held: 1 } });
    advance(10 * MINUTE);
    await work();
    // It starts at once, so its refusal comes only after its first attempt.
    expect(await run("moves", `test -e once || { touch once; ${BUSY}; }`)).toMatchObject({ lane: "spare" });
    await runAll("moves", ["true"]);
    await runAll("watches", [BUSY, BUSY]);

    const { of } = await report();
    expect(of.drops).toMatchObject({ trips: 1, refusals: { dropped: 2 }, dropped: 2, failed: 2, failure_rate: 1 });
    expect(of.holds).toMatchObject({ trips: 1, refusals: { held: 1 }, completion: 0.5 });
    expect(of.moves).toMatchObject({ jobs: 0, failure_rate: null, trips: 1, refusals: { rerouted: 2 } });
    expect([of.moves.causes, of.spare.causes]).toMatchObject([[{ cause: "overloaded", jobs: 1 }], []]);
    expect(of.spare).toMatchObject({ jobs: 2, done: 2, trips: 0, refusals: { rerouted: 0 } });
    expect(of.watches).toMatchObject({ trips: 1, refusals: { observed: 1 } });
  });

  it("counts a child's spend once, and never takes unknown for zero", async () => {
    const delegate = (lane) => ({ run: `belay run --agent ${lane} part` });
    const { run, report } = await open({
      top: scriptedLane([usage("m", 1000, { cost_usd: 1 }), delegate("middle"), DONE]),
      middle: scriptedLane([delegate("leaf"), DONE]),
      leaf: scriptedLane([usage("m", 30, { cost_usd: 0.25 }), DONE]),
      unpriced: scriptedLane([usage("m", 5), DONE]),
      plain: shell(),
    });
    expect((await run("top", "task")).usage.tokens).toBe(1030);
    await run("unpriced", "task");
    await run("plain", "true");

    const { total, of } = await report();
    expect(total.spend).toEqual({ tokens: 1035, cost_usd: 1.25, jobs_without_tokens: 2, jobs_without_cost: 3 });
    expect(
      ["top", "middle", "leaf", "unpriced", "plain"].map((lane) => [of[lane].spend.tokens, of[lane].spend.cost_usd]),
    ).toEqual([
      [1000, 1],
      [null, null],
      [30, 0.25],
      [5, null],
      [null, null],
    ]);
  });

  it("counts a skipped tick as an output that was not delivered", async () => {
    const schedules = {
      brief: { cron: "@hourly", agent: "a", prompt: "test ! -e broken" },
      lost: { cron: "0 9 * * *", timezone: "UTC", agent: "a", prompt_file: "missing.md" },
    };
    const { scheduler, work, advance, project, runAll, report } = await open({ a: shell() }, { schedules });
    const tick = async () => {
      await scheduler().fireDue();
      advance(HOUR);
    };
    for (let n = 0; n < 3; n++) await tick();
    await work();
    project.write("broken", "");
    await tick();
    await work();
    await tick();
    await runAll("a", ["true"], { role: "planner" });

    const { total, of } = await report();
    expect([of.a.scheduled, total.scheduled]).toEqual([
      { due: 3, delivered: 1 },
      { due: 4, delivered: 1 },
    ]);
  });

  it("measures waits for a person, and sets tasks started by hand apart", async () => {
    const asks = scriptedLane([{ sh: "git push --force origin main" }, DONE]);
    const { run, rt, advance, project, report } = await open({ a: asks }, { approvals: { wait: "0s" } });
    await run("a", "never asks", { onAsk: "deny" });
    await run("a", "first", { title: "One" });
    const [request] = await rt.store.read((tx) => pendingApprovals(tx, project.dir));
    await run("a", "second", { title: "Two" });
    advance(10 * MINUTE);
    await decide(rt, request, { terminal: true }, { approve: false, comment: null });
    advance(20 * MINUTE);
    const origin = { cwd: project.dir, conversation: "s" };
    await settleTask(await submitTask(rt, "s", { name: "claude" }, origin, "my own"), { type: "lost" }, null);

    const { total, lanes, by_hand } = await report();
    expect(total.approvals).toEqual({ asked: 2, unanswered: 1, median_wait_s: 1200, longest_wait_s: 1800 });
    expect([by_hand.tasks, total.jobs, total.failed, lanes.length]).toEqual([1, 3, 0, 1]);
  });

  it("reads a period of several pages whole, and no job from before it", async () => {
    const lane = shell({ when_open: "drop", breakers: { threshold: 1, cooldown: "30d" } });
    const { run, rt, advance, report } = await open({ a: lane });
    await run("a", BUSY);
    for (let n = 0; n < 102; n++) await run("a", "true");
    expect((await report()).of.a).toMatchObject({ jobs: 103, trips: 1, refusals: { dropped: 102 } });

    advance(3 * DAY);
    await run("a", "true");
    const rows = [];
    const counter = {
      transformQuery: ({ node }) => node,
      transformResult: async ({ result }) => {
        rows.push(...result.rows);
        return result;
      },
    };
    const from = { read: (work) => rt.store.read((tx) => work({ ...tx, db: tx.db.withPlugin(counter) })) };
    expect((await report({ from })).total).toMatchObject({ jobs: 1, trips: 0, refusals: { dropped: 1 } });
    expect(rows.filter((row) => "policy" in row)).toHaveLength(1);
  });
}

describe("a report on SQLite", () => figures(async () => ({})));

describeNeeding("PostgreSQL's initdb", hasPostgres, "a report on PostgreSQL", () => {
  let cluster: ReturnType<typeof startCluster>;
  beforeAll(() => {
    cluster = startCluster();
  });
  afterAll(() => cluster.remove());
  figures(async () => ({ BELAY_DATABASE_URL: await cluster.freshUrl() }));
});

import { describe, expect, it } from "vitest";
import { configOf } from "../../src/supervisor/config.ts";
import { Scheduler } from "../../src/supervisor/worker/scheduler.ts";
import { makeProject, scriptedLane } from "../kit/project.ts";
import { HOUR, MINUTE, supervised } from "../kit/supervisor.ts";

const projectOf = (schedules) => makeProject({ config: { sandbox: "off", schedules } });

async function clocked(schedules, lanes = {}, start = undefined) {
  const supervisor = await supervised({ schedules, lanes }, { start });
  /** Moves the clock on, has three workers look at the schedules, and gives the states of all jobs. */
  async function later(ms) {
    supervisor.advance(ms);
    await Promise.all([1, 2, 3].map(() => supervisor.scheduler().fireDue()));
    return (await supervisor.jobs()).map(({ state }) => state);
  }
  await later(0);
  return { ...supervisor, later };
}

describe("a schedule", () => {
  it("fires once for a tick in its own zone, however many workers look, with the options of submit", async () => {
    const daily = {
      cron: "30 0 * * *",
      timezone: "Asia/Seoul",
      command: ["sh", "-c", "echo 7 > out/{date}"],
      title: "Brief {date}",
      role: "planner",
      artifact: "out/{date}",
      verify: "cat out/*",
      expect: 7,
      time: "5m",
    };
    const { later, work, jobs } = await clocked({ daily });
    expect({ justBefore: await later(7.5 * HOUR - 1), atTheTick: await later(1) }).toEqual({
      justBefore: [],
      atTheTick: ["queued"],
    });
    await work();
    expect(await jobs()).toMatchObject([
      { state: "done", schedule: "daily", title: "Brief 2026-01-06", role: "planner", limits: { time_s: 300 } },
    ]);
  });

  it("goes on firing while two workers' files give it different times", async () => {
    const schedules = (cron) => ({ tick: { cron, timezone: "UTC", command: ["true"] } });
    const { project, rt, advance, scheduler, events } = await supervised({ schedules: schedules("0 * * * *") });
    const other = projectOf(schedules("30 * * * *"));
    const told = [];
    const both = [
      scheduler(),
      new Scheduler(rt, { name: project.dir, root: other.dir }, { trouble: (text) => told.push(text) }),
    ];
    for (let minutes = 0; minutes <= 60; minutes += 10, advance(10 * MINUTE))
      for (const each of both) await each.fireDue();
    expect((await events()).flatMap(({ due }) => due?.slice(11, 16) ?? [])).toEqual(["08:30", "09:00"]);
    expect(told).toEqual([expect.stringContaining("Another worker has schedule tick")]);
  });

  it("fires missed ticks once, never beside its open job, and beside a blocked one", async () => {
    const bot = scriptedLane([{ end: "blocked:\n  - problem: Which one?" }]);
    const { later, work } = await clocked({ hourly: { cron: "0 * * * *", agent: "bot", prompt: "task" } }, { bot });
    expect({ afterMissedTicks: await later(9 * HOUR), atTheNextTick: await later(HOUR) }).toEqual({
      afterMissedTicks: ["queued"],
      atTheNextTick: ["queued"],
    });
    await work();
    expect({ betweenTicks: await later(MINUTE), atTheNextTick: await later(HOUR) }).toEqual({
      betweenTicks: ["blocked"],
      atTheNextTick: ["blocked", "queued"],
    });
  });

  it("fires once on the night that the clocks go back", async () => {
    const { later, work } = await clocked(
      { nightly: { cron: "30 2 * * *", timezone: "Europe/Berlin", command: ["true"] } },
      {},
      "2026-10-24T23:00:00Z",
    );
    for (let step = 0; step < 8; step++) await later(30 * MINUTE).then(work);
    expect(await later(0)).toEqual(["done"]);
  });

  it.each([
    ["30 1 * * *", "06:05", ["2026-11-02T06:30"]],
    ["*/30 * * * *", "05:20", ["05:30", "06:00", "06:30", "07:00", "07:30"]],
    ["0/30 0/1 * * ?", "05:20", ["05:30", "06:00", "06:30", "07:00", "07:30"]],
  ])("%s goes forward from %s UTC through a repeated hour", (cron, from, ticks) => {
    const [{ tickAfter }] = configOf(
      projectOf({ s: { cron, timezone: "America/New_York", prompt: "x" } }).dir,
      process.env,
    ).schedules;
    let atMs = Date.parse(`2026-11-01T${from}Z`);
    for (const tick of ticks) {
      atMs = tickAfter(atMs);
      expect(new Date(atMs).toISOString()).toContain(tick);
    }
  });

  it.each([
    { cron: "5/15 * * * *", ticks: ["01-01T00:05", "01-01T00:20", "01-01T00:35", "01-01T00:50", "01-01T01:05"] },
    { cron: "/20 * * * *", ticks: ["01-01T00:20", "01-01T00:40", "01-01T01:00"] },
    { cron: "7,30/20 * * * *", ticks: ["01-01T00:07", "01-01T00:30", "01-01T00:50", "01-01T01:07"] },
    { cron: "0 5/9 * * *", ticks: ["01-01T05:00", "01-01T14:00", "01-01T23:00", "01-02T05:00"] },
    { cron: "0 0 11/10 * *", ticks: ["01-11T00:00", "01-21T00:00", "01-31T00:00", "02-11T00:00"] },
    { cron: "0 0 1 FEB/5 *", ticks: ["02-01T00:00", "07-01T00:00", "12-01T00:00"] },
    { cron: "0 0 * * MON/2", ticks: ["01-04T00:00", "01-06T00:00", "01-08T00:00", "01-11T00:00"] },
    { cron: "0 9 ? * MON", ticks: ["01-04T09:00", "01-11T09:00"] },
    { cron: "0 0 9 15 * ?", ticks: ["01-15T09:00", "02-15T09:00"] },
    { cron: "0 10/25 14 * * ?", ticks: ["01-01T14:10", "01-01T14:35", "01-02T14:10"] },
  ])("reads $cron as other crons do", ({ cron, ticks }) => {
    const [{ tickAfter }] = configOf(
      projectOf({ s: { cron, timezone: "UTC", prompt: "x" } }).dir,
      process.env,
    ).schedules;
    let atMs = Date.parse("2027-01-01T00:00Z");
    for (const tick of ticks) {
      atMs = tickAfter(atMs);
      expect(new Date(atMs).toISOString()).toBe(`2027-${tick}:00.000Z`);
    }
  });

  it("drops its job while the lane is open, unless the lane says hold", async () => {
    const lane = (more) => ({ agent: "command", command: ["./missing"], breakers: { threshold: 1 }, ...more });
    const schedules = {
      a: { cron: "*/5 * * * *", agent: "a", prompt: "x" },
      b: { cron: "*/5 * * * *", agent: "b", prompt: "x" },
    };
    const { later, work } = await clocked(schedules, { a: lane(), b: lane({ when_open: "hold" }) });
    await later(5 * MINUTE).then(work);
    expect(await later(5 * MINUTE)).toEqual(["failed", "failed", "dropped", "queued"]);
  });
});

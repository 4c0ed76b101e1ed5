import { describe, expect, it } from "vitest";
import { configOf } from "../../src/supervisor/config.ts";
import { Scheduler } from "../../src/supervisor/worker/scheduler.ts";
import { makeProject, scriptedLane } from "../kit/project.ts";
import { gate, open, withQueue } from "../kit/queue.ts";
import { MINUTE, supervisorOf } from "../kit/supervisor.ts";

const HOUR = 60 * MINUTE;
const projectOf = (schedules, lanes = {}) => withQueue(makeProject({ config: { sandbox: "off", schedules, lanes } }));

async function clocked(schedules, lanes = {}, start = undefined) {
  const project = projectOf(schedules, lanes);
  const supervisor = await supervisorOf(project, start);
  async function later(ms) {
    supervisor.advance(ms);
    await Promise.all([1, 2, 3].map(() => supervisor.scheduler().fireDue()));
    return (await project.jobs()).map(({ state }) => state);
  }
  await later(0);
  return { ...supervisor, project, later };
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
    const { later, work, project } = await clocked({ daily });
    expect([await later(7.5 * HOUR - 1), await later(1)]).toEqual([[], ["queued"]]);
    await work();
    expect(await project.jobs()).toMatchObject([
      { state: "done", schedule: "daily", title: "Brief 2026-01-06", role: "planner", limits: { time_s: 300 } },
    ]);
  });

  it("goes on firing while two workers' files give it different times", async () => {
    const settings = (cron) => ({ sandbox: "off", schedules: { tick: { cron, timezone: "UTC", command: ["true"] } } });
    const [project, other] = ["0 * * * *", "30 * * * *"].map((cron) =>
      withQueue(makeProject({ config: settings(cron) })),
    );
    const { rt, advance, scheduler } = await supervisorOf(project);
    const told = [];
    const both = [
      scheduler(),
      new Scheduler(rt, { name: project.dir, root: other.dir }, { trouble: (text) => told.push(text) }),
    ];
    for (let minutes = 0; minutes <= 60; minutes += 10, advance(10 * MINUTE))
      for (const each of both) await each.fireDue();
    const { entries } = (await project.belay(["audit", "show", "--json"])).json;
    expect(entries.flatMap(({ event }) => event.due?.slice(11, 16) ?? [])).toEqual(["08:30", "09:00"]);
    expect(told).toEqual([expect.stringContaining("Another worker has schedule tick")]);
  });

  it("fires missed ticks once, never beside its open job, and beside a blocked one", async () => {
    const bot = scriptedLane([{ end: "blocked:\n  - problem: Which one?" }]);
    const { later, work } = await clocked({ hourly: { cron: "0 * * * *", agent: "bot", prompt: "task" } }, { bot });
    expect([await later(9 * HOUR), await later(HOUR)]).toEqual([["queued"], ["queued"]]);
    await work();
    expect([await later(MINUTE), await later(HOUR)]).toEqual([["blocked"], ["blocked", "queued"]]);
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
    const [{ tickAfter }] = configOf(projectOf({ s: { cron, timezone: "UTC", prompt: "x" } }).dir).schedules;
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

  it("runs under two real workers without overlap, and outlasts a broken belay.yaml", async () => {
    const project = projectOf({ tick: { cron: "* * * * * *", role: "reviewer", command: ["sh", "-c", gate("go")] } });
    const workers = [project.belay(["worker"]), project.belay(["worker"])];
    await expect
      .poll(
        () =>
          workers
            .map(({ output }) => output.stderr)
            .join()
            .split("is still running").length,
      )
      .toBeGreaterThan(3);
    expect(await project.jobs()).toMatchObject([{ state: "running" }]);
    project.write("belay.yaml", "lanes: [");
    await expect.poll(() => workers[0].output.stderr).toContain("The schedules were not read");
    open(project, "go");
    await expect.poll(async () => (await project.jobs()).length).toBeGreaterThan(2);
    const ticks = (await project.belay(["audit", "export"])).stdout.match(/"due":"[^"]+"/g);
    expect(new Set(ticks).size).toBe(ticks.length);
  });

  it.each([
    [{ cron: "61 * * * *" }, "`cron` must be a pattern"],
    [{ cron: "60/5 * * * *" }, "60-59/5"],
    [{ cron: "0 0 31 2 *" }, "never comes"],
    [{ cron: "2027-01-01T10:00:00" }, "`cron` must be a pattern"],
    [{ timezone: "Seoul" }, "such as Asia/Seoul"],
    [{ agent: "nobody" }, "`agent` must be one of"],
    [{ prompt: null }, "give the task once"],
    [{ expect: "(" }, "must be a regular expression"],
  ])("with %j is an error at its line", async (change, text) => {
    const { code, stderr } = await projectOf({ s: { cron: "0 * * * *", prompt: "x", ...change } }).belay([
      "submit",
      "x",
    ]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/belay\.yaml:\d+: /)]);
    expect(stderr).toContain(text);
  });

  it.each([{ prompt: null, prompt_file: "none.md" }, { after: "typo" }, { needs: "data" }])(
    "with %j fails doctor",
    async (change) => {
      const { checks } = (
        await projectOf({ s: { cron: "@daily", prompt: "x", ...change } }).belay(["doctor", "--json"])
      ).json;
      expect(checks.at(-1)).toMatchObject({ status: "fail", detail: "every tick would be skipped" });
    },
  );

  it.each([
    ["0 */3 * * *", "never holds a tick back"],
    ["* * * * *", "one trip costs 45 ticks"],
  ])("every %s is warned of by doctor", async (cron, text) => {
    const { checks } = (await projectOf({ s: { cron, prompt: "x" } }).belay(["doctor", "--json"])).json;
    expect(checks.at(-1)).toMatchObject({ name: "schedule s", status: "warn", detail: expect.stringContaining(text) });
  });
});

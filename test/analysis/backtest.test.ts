import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { backtest } from "../../src/analysis/backtest/backtest.ts";
import { EventQueue } from "../../src/analysis/backtest/event-queue.ts";
import { pastOfExport } from "../../src/analysis/backtest/from-export.ts";
import { pastOfStore } from "../../src/analysis/backtest/from-store.ts";
import { samenessNote } from "../../src/analysis/backtest/sameness.ts";
import { proposedConfig } from "../../src/cli/commands/backtest.ts";
import { localDay } from "../../src/host/clock.ts";
import { jobsWithHistory } from "../../src/store/job-history.ts";
import { resetLaneBreakers } from "../../src/supervisor/breakers/reset.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { resumeJob } from "../../src/supervisor/worker/resume.ts";
import { makeProject, scriptedLane, usage } from "../kit/project.ts";
import { MINUTE, supervisorOf } from "../kit/supervisor.ts";

const BUSY = "API Error: 529 Overloaded";
const QUOTA = "You've hit your usage limit. Try again in 3 hours.";
const shell = (more = {}) => ({ agent: "command", command: ["sh", "-c", "{prompt}"], ...more });

function resultOf(past, config) {
  const proposed = configOf(makeProject({ config }).dir, process.env);
  const { lanes } = backtest(past, { current: proposed, proposed }, (ms) => localDay(ms).endsAtMs);
  return Object.fromEntries(lanes.map((each) => [each.lane, each]));
}

it.each([
  [{ lanes: { a: shell({ budget: { token_budget_per_task: 1000 } }) }, checks: ["true"] }, true],
  [{ lanes: { a: shell({ breakers: { threshold: 9 } }) } }, false],
  [{ breakers: { mode: "observe" } }, false],
])("says when a proposal changes nothing that is simulated: %j", (config, isSaid) => {
  const configs = {
    current: configOf(makeProject({ config: {} }).dir, process.env),
    proposed: configOf(makeProject({ config }).dir, process.env),
  };
  const past = pastOfExport([{ lane: "a", title: "", atMs: 0, endedAtMs: null, outcome: "success", error: "" }]);
  const result = backtest(past, configs, () => Infinity);
  expect(samenessNote(result, configs)).toEqual(isSaid ? expect.stringContaining("`belay replay`") : null);
});

it("points to replay when it is given a budget file", () => {
  const { dir } = makeProject({ files: { "limits.yaml": "token_budget_per_task: 200k" } });
  expect(() => proposedConfig(dir, `${dir}/limits.yaml`)).toThrow(/is a budget file.*`belay replay`/);
});

describe("an export", () => {
  /** Each row is a minute, an error or null, and what else differs. */
  function tried(lanes, rows, more = {}) {
    const jobs = rows.map(([minute, error, { minutes = 0, ...rest } = {}]) => ({
      lane: "a",
      title: "Task",
      atMs: minute * MINUTE,
      endedAtMs: (minute + minutes) * MINUTE,
      outcome: error ? "failure" : "success",
      error: error ?? "",
      ...rest,
    }));
    return resultOf(pastOfExport(jobs), { lanes, ...more });
  }
  const lane = (more = {}) => shell({ breakers: { threshold: 1, cooldown: "10m" }, ...more });
  // The probe at 11 fails and shuts the lane until 31, and the one at 35 closes it.
  const OUTAGE = [
    [0, BUSY],
    [5, BUSY],
    [11, BUSY],
    [20, null],
    [25, null, { outcome: "unknown" }],
    [35, null],
    [36, null],
  ];
  const TURNED_AWAY = { jobs: 7, failures_avoided: 1, successes_blocked: 1, trips: 1, shut_s: 30 * 60 };

  it("counts what a lane that drops would have kept from running", () => {
    const none = { failures_moved: 0, successes_moved: 0, unknowns: 0 };
    expect(tried({ a: lane({ when_open: "drop" }) }, OUTAGE).a).toMatchObject({ ...TURNED_AWAY, ...none, drops: 3 });
  });

  it.each([
    ["held", { a: lane() }, { holds: 3, reroutes: 0, longest_hold_s: 11 * 60 }],
    ["rerouted", { a: lane({ fallback: "b" }), b: lane() }, { holds: 0, reroutes: 3 }],
  ])("counts a job that is %s apart, and learns nothing from it", (_, lanes, own) => {
    const apart = { failures_moved: 1, successes_moved: 1, unknowns: 3, drops: 0 };
    expect(tried(lanes, OUTAGE)).toEqual({ a: expect.objectContaining({ ...TURNED_AWAY, ...apart, ...own }) });
  });

  it("holds jobs behind a slow probe until it ends, and others to the end of the history", () => {
    const rows = [
      [0, BUSY],
      [10, null, { minutes: 40 }],
      [12, null],
      [60, BUSY],
      [61, BUSY],
    ];
    expect(tried({ a: lane() }, rows).a).toMatchObject({
      trips: 2,
      shut_s: 51 * 60,
      holds: 2,
      still_held: 1,
      longest_hold_s: 38 * 60,
      failures_avoided: 1,
      failures_moved: 0,
    });
  });

  it.each([
    [BUSY, [1, 1, 0]],
    [QUOTA, [1, 1, 1]],
    ["missing_verification_value", [1, 0, 0]],
    ["No such table", [1, 0, 0]],
  ])("shuts out what a live lane would after %j", (error, blocked) => {
    const later = [
      [1, null],
      [1, null, { title: "Other" }],
      [170, null],
    ];
    const drops = later.map((row) => tried({ a: lane({ when_open: "drop" }) }, [[0, error], row]).a.drops);
    expect(drops).toEqual(blocked);
  });

  it("meets a lane's settings under another letter case, and its title rules", () => {
    const rows = [
      [0, null, { lane: "A", title: "Collect prices" }],
      [1, null, { lane: "A" }],
    ];
    const result = tried({ a: lane() }, rows, { title_rules: [{ match: "collect", needs: "data" }] });
    expect(result).toEqual({ a: expect.objectContaining({ jobs: 2, refusals: 1, successes_blocked: 1 }) });
  });
});

describe("the policy that was in force", () => {
  const QUICK = { sandbox: "off", snapshots: { enabled: false } };
  const fails = (text) => `echo "${text}" >&2; exit 1`;

  async function live(lanes, more = {}) {
    const config = { ...QUICK, lanes, ...more };
    const project = makeProject({ config });
    const supervisor = await supervisorOf(project);
    const { store } = supervisor.rt;
    const past = () => store.read((tx) => pastOfStore(tx, project.dir, () => {}));

    /** No run is turned away or moved, and each lane has the drops, holds and reroutes of the audit trail. */
    async function expectReproduced() {
      const real = {};
      await store.read(async (tx) => {
        for await (const { job, events } of jobsWithHistory(tx, project.dir, [
          "job.held",
          "job.rerouted",
          "job.settled",
        ])) {
          const met = (word) => Number(events.some(({ event }) => event.type === word || event.state === word));
          const { name } = job.policy.route[0];
          real[name] ??= { drops: 0, holds: 0, reroutes: 0, unknowns: 0, failures_avoided: 0, successes_blocked: 0 };
          real[name].drops += met("dropped");
          real[name].holds += met("job.held");
          real[name].reroutes += met("job.rerouted");
        }
      });
      expect(resultOf(await past(), config)).toMatchObject(real);
      return real;
    }
    return { ...supervisor, project, past, expectReproduced };
  }

  it.each([1, 2])("reproduces its drops, holds and reroutes over random jobs (seed %i)", async (seed) => {
    const breakers = { threshold: 2, cooldown: "20m", max_cooldown: "40m" };
    const { run, work, advance, expectReproduced } = await live({
      a: shell({ breakers, fallback: "b" }),
      b: shell({ breakers }),
      c: shell({ breakers, when_open: "drop" }),
    });
    const order = fc.tuple(
      fc.constantFrom("a", "a", "b", "c"),
      fc.constantFrom("true", "true", fails(BUSY), fails(BUSY), fails("no table")),
      fc.constantFrom("Import", "Export"),
    );
    for (const [lane, script, title] of fc.sample(order, { seed, numRuns: 36, unbiased: true })) {
      await run(lane, script, { title });
      advance(5 * MINUTE);
      await work();
    }
    const { a, b, c } = await expectReproduced();
    expect(Math.min(a.reroutes, a.holds + b.holds, c.drops)).toBeGreaterThan(0);
  });

  it("reproduces spent quota, a bad login, a late worker, a reset and a resume", async () => {
    const { run, work, advance, rt, project, expectReproduced } = await live({
      a: { ...scriptedLane([{ send: { type: "end", error: QUOTA } }], [{ end: "done" }]), fallback: "b" },
      b: scriptedLane([{ send: { type: "end", error: "Not logged in · Please run /login" } }]),
      c: shell({ when_open: "drop", breakers: { threshold: 1 } }),
    });
    await run("a", "task");
    await run("c", fails(BUSY));
    const { id } = await run("c", "true");
    advance(MINUTE);
    await resetLaneBreakers(rt, project.dir, "c");
    advance(MINUTE);
    await resumeJob(rt, { project: project.dir, id }, { queue: true }, { watcher: { trouble: expect.unreachable } });
    await work();
    advance(5 * 60 * MINUTE);
    await work();
    expect(await expectReproduced()).toMatchObject({ a: { holds: 1, reroutes: 1 }, c: { drops: 1 } });
  });

  it("reproduces a daily cap, and shows a looser or a tighter one as different", async () => {
    const spends = scriptedLane([usage("m", 600), { end: "done" }]);
    const { run, past, expectReproduced } = await live({ a: { ...spends, daily_tokens: 1000 } });
    for (const task of ["1", "2", "3"]) await run("a", task);
    expect((await expectReproduced()).a.holds).toBe(1);
    const capped = async (daily_tokens) => resultOf(await past(), { lanes: { a: { ...spends, daily_tokens } } }).a;
    expect(await capped(500)).toMatchObject({ holds: 2, successes_blocked: 1, unknowns: 0 });
    expect(await capped(5000)).toMatchObject({ holds: 0, successes_blocked: 0, unknowns: 1 });
  });
});

it("the agenda gives appointments by time, phase and age", () => {
  const appointment = fc.record({ atMs: fc.nat(5), phase: fc.nat(2), age: fc.nat(9) });
  const key = ({ atMs, phase, age }) => `${atMs}${phase}${age}`;
  const property = fc.property(fc.array(appointment, { size: "medium" }), (items) => {
    const events = new EventQueue();
    for (const item of items) events.add(item);
    expect(items.map(() => key(events.takeDue(5)))).toEqual(items.map(key).sort());
  });
  fc.assert(property, { seed: 9 });
});

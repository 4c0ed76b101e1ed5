import { sql } from "kysely";
import { expect, it, onTestFinished } from "vitest";
import { systemClock } from "../../src/host/clock.ts";
import { Skew } from "../../src/store/postgres.ts";
import { openStore } from "../../src/store/store.ts";
import { SILENT } from "../../src/supervisor/jobs/watcher.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { Dispatcher } from "../../src/supervisor/worker/dispatcher.ts";
import { FleetMember } from "../../src/supervisor/worker/fleet-member.ts";
import { describeOnPostgres } from "../kit/postgres.ts";
import { makeProject } from "../kit/project.ts";
import { withQueue } from "../kit/queue.ts";

describeOnPostgres("wake-ups", (storeEnv) => {
  it("reach a listener of their project and lane, when they are due, and only if committed", async () => {
    const store = await openStore({ url: (await storeEnv()).BELAY_DATABASE_URL }, systemClock);
    const stop = new AbortController();
    let wakes = 0;
    const listening = store.fleet.listen("p", ["fast"], () => wakes++, stop.signal);
    onTestFinished(async () => {
      stop.abort();
      await listening.finally(() => store.close());
    });
    const wake = (job, more, then = () => {}) =>
      store.write({ project: "p", id: job }, (tx) =>
        tx.wake({ project: "p", job, lane: "fast", afterMs: 0, ...more }).then(then),
      );
    const left = async () =>
      (await store.read(({ db }) => sql`select 1 from belay_dispatch.jobs`.execute(db))).rows.length;

    await expect(wake("undone", {}, () => Promise.reject(new Error("rolled back")))).rejects.toThrow("rolled back");
    await wake("other lane", { lane: "slow" });
    await wake("other project", { project: "q" });
    await wake("tomorrow", { afterMs: 86_400_000 });
    await wake("soon", { afterMs: 100 });
    await wake("now", {});
    await expect.poll(async () => [wakes, await left()]).toEqual([2, 3]);
  });

  it("start a job on a worker that never looks by itself", async () => {
    const project = withQueue(makeProject({ env: await storeEnv() }));
    const real = await openRuntime(project.env);
    let rests = 0;
    const sleep = (ms, signal) => systemClock.sleep(ms === 2000 && ++rests ? Infinity : ms, signal);
    const rt = { ...real, clock: { ...systemClock, sleep } };
    const fleetMember = new FleetMember(rt, { name: project.dir, root: project.dir }, SILENT.trouble);
    const leaving = new AbortController();
    const foreground = { watcher: SILENT, signal: new AbortController().signal, leaving: leaving.signal };
    const working = new Dispatcher(
      rt,
      { project: project.dir, tree: null, once: false, fleetMember },
      foreground,
    ).run();
    onTestFinished(async () => {
      leaving.abort();
      await working.finally(() => real.store.close());
    });
    await expect.poll(() => rests).toBe(1);
    await project.reaches(await project.submit("--", "true"), { state: "done" });
  });
});

it("follows the database's clock, and is not misled by a slow answer", async () => {
  let nowMs = 0;
  const skew = new Skew({ nowMs: () => nowMs });
  function measure(aheadMs, thereMs, backMs) {
    nowMs += 1000;
    return skew.refresh(async () => {
      const read = nowMs + thereMs + aheadMs;
      nowMs += thereMs + backMs;
      return read;
    });
  }
  await measure(5000, 1, 1);
  expect(skew.ms).toBe(4999);
  await measure(5000, 9000, 1);
  await measure(5000, 1, 60_000);
  expect(skew.ms).toBe(4999);
  await measure(-3000, 1, 1);
  expect(skew.ms).toBe(-2999);
});

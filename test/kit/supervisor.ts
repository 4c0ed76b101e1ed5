import { onTestFinished } from "vitest";
import { systemClock } from "../../src/host/clock.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { SILENT } from "../../src/supervisor/jobs/watcher.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { Dispatcher } from "../../src/supervisor/worker/dispatcher.ts";
import { runJob } from "../../src/supervisor/worker/run.ts";
import { Scheduler } from "../../src/supervisor/worker/scheduler.ts";

export const MINUTE = 60_000;

/** The real supervisor in this process, with real agents and a clock that moves only when it is told to. */
export async function supervisorOf(project, start = "2026-01-05T08:00:00Z") {
  const real = await openRuntime(project.env);
  onTestFinished(() => real.store.close());
  let nowMs = Date.parse(start);
  const log = [];
  const rt = { ...real, clock: { ...systemClock, nowMs: () => nowMs }, log: (line) => log.push(line) };
  const foreground = { watcher: SILENT, signal: new AbortController().signal, noWait: true };
  const place = { name: project.dir, root: project.dir };
  return {
    rt,
    log,
    advance: (ms) => (nowMs += ms),
    /** Returns when the job has ended or is held. */
    run: (lane, prompt, more = {}) =>
      runJob(
        rt,
        { project: project.dir, config: configOf(project.dir) },
        { target: { lane }, limits: {}, prompt, ...more },
        foreground,
      ),
    work: () => new Dispatcher(rt, { project: project.dir, tree: null, once: true }, foreground).run(),
    scheduler: () => new Scheduler(rt, place, SILENT),
  };
}

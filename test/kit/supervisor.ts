import { expect, onTestFinished } from "vitest";
import { readEntries } from "../../src/store/audit.ts";
import { addApprover } from "../../src/supervisor/approvals/approvers.ts";
import { decide } from "../../src/supervisor/approvals/decide.ts";
import { listPending, resolveApproval } from "../../src/supervisor/approvals/list.ts";
import { serveScript } from "../../src/supervisor/breakers/script.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { SILENT } from "../../src/supervisor/jobs/watcher.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { openJobService } from "../../src/supervisor/service/job-service.ts";
import { Dispatcher } from "../../src/supervisor/worker/dispatcher.ts";
import { resumeJob } from "../../src/supervisor/worker/resume.ts";
import { runJob } from "../../src/supervisor/worker/run.ts";
import { Scheduler } from "../../src/supervisor/worker/scheduler.ts";
import { testClock } from "./clock.ts";
import { makeProject } from "./project.ts";
import { scriptedLauncher } from "./scripted-launcher.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

/** A project under `supervisorOf`. It has no sandbox and no snapshots, unless `config` asks for them. */
export async function supervised(config, { start = undefined, ...options } = {}) {
  const project = makeProject({ ...options, config: { sandbox: "off", snapshots: { enabled: false }, ...config } });
  return { project, ...(await supervisorOf(project, start)) };
}

/** The real supervisor and store in this process, with scripted agents and a clock that the test moves. */
export async function supervisorOf(project, start = "2026-01-05T08:00:00Z") {
  const real = await openRuntime(project.env);
  const testOver = new AbortController();
  onTestFinished(() => {
    // A test that fails may leave a job running.
    testOver.abort();
    return real.store.close();
  });
  const clock = testClock(Date.parse(start));
  const log = [];
  const rt = { ...real, clock, launcher: scriptedLauncher(real.launcher, clock), log: (line) => log.push(line) };

  const { dir } = project;
  const controls = { watcher: SILENT, signal: new AbortController().signal, interrupt: testOver.signal, noWait: true };
  const config = async () => configOf(dir, process.env);
  const service = openJobService(rt, { project: dir, config, trouble: SILENT.trouble });
  const breaker = (request) => serveScript(rt, { project: dir, root: dir, defaults: config }, request);

  /** A lane's name, or the words of a plain program. */
  function requestOf(target, prompt, more) {
    const named = Array.isArray(target) ? { program: target, cwd: dir } : { lane: target };
    return { target: named, limits: {}, prompt, ...more };
  }

  /** When the job is held until some time, and the command would wait for it, the clock jumps to that time. */
  function inForeground(command, moreControls) {
    let heldUntilMs = 0;
    const watcher = { ...SILENT, held: (_id, { untilMs = 0 }) => (heldUntilMs = untilMs) };
    async function sleep(ms, signal) {
      if (heldUntilMs > clock.nowMs()) clock.advance(heldUntilMs - clock.nowMs());
      else await clock.sleep(ms, signal);
    }
    return command({ ...rt, clock: { ...clock, sleep } }, { ...controls, watcher, ...moreControls });
  }

  return {
    rt,
    log,
    advance: clock.advance,
    pass: clock.pass,

    /** Returns when the job has ended, needs a person, or is held for its lane. `{ noWait: false }` waits for the lane. */
    run(target, prompt, more = {}, moreControls = {}) {
      const origin = { project: dir, config: configOf(dir, process.env) };
      const request = requestOf(target, prompt, more);
      return inForeground((rt, controls) => runJob(rt, origin, request, controls), moreControls);
    },
    resume(id, choice = {}, moreControls = {}) {
      return inForeground((rt, controls) => resumeJob(rt, { project: dir, id }, choice, controls), moreControls);
    },
    submit: async (target, prompt, more = {}) => (await service.submit(requestOf(target, prompt, more))).record,
    /** As `belay worker --once --no-wait`. */
    work: () => new Dispatcher(rt, { project: dir, tree: null, once: true }, controls).run(),
    scheduler: () => new Scheduler(rt, { name: dir, root: dir }, SILENT),

    show: (id) => service.show(id),
    /** Oldest first. */
    jobs: async () => (await service.list({ limit: 1000 })).toReversed(),
    /** The events of the audit trail. */
    events: () =>
      rt.store.read(async (tx) => {
        const events = [];
        for await (const { event } of readEntries(tx, dir)) events.push(event);
        return events;
      }),
    /** As a script's `belay breaker VERB`. */
    breaker: (verb, context, more = {}) => breaker({ verb, context, chosen: {}, ...more }),
    breakers: async () => (await breaker({ verb: "list" })).breakers,

    /** Gives the new approver's credential. All but the first need the credential of a `sponsor`. */
    enrol: (name, sponsor = null) =>
      addApprover(rt, dir, { name, right: "approver", maxGrade: "R2", projects: null }, sponsor),
    pending: () => listPending(rt, dir),
    /** Waits until exactly one request is pending, and gives it. */
    async pendingRequest() {
      await expect.poll(() => listPending(rt, dir)).toHaveLength(1);
      return (await listPending(rt, dir))[0];
    },
    async approve(id, credential, more = {}) {
      const request = await resolveApproval(rt, dir, id);
      return decide(rt, request, { credential }, { approve: true, comment: null, ...more });
    },
  };
}

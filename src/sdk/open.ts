import { AsyncLocalStorage } from "node:async_hooks";
import type { LoopAttempt } from "../supervisor/jobs/loop.ts";
import { restore } from "../supervisor/recovery/restore.ts";
import { resolveSubject } from "../supervisor/workspace/find.ts";
import { saveMark } from "../supervisor/workspace/mark.ts";
import type { Backend } from "./backend.ts";
import { backendOfLoop, openBackend } from "./backend.ts";
import { breakerOf } from "./breaker.ts";
import { runEffect } from "./effect.ts";
import { followJob, submittedOrder } from "./jobs.ts";
import { runStep } from "./step.ts";
import { supervise } from "./supervise.ts";
import type { Abortable, Belay, SupervisedJob } from "./types.ts";

/** Opens the store and project that the `belay` command would use in this folder. It needs no configuration. */
export async function openBelay({
  cwd = process.cwd(),
  env = process.env,
}: {
  cwd?: string;
  env?: Readonly<Record<string, string | undefined>>;
} = {}): Promise<Belay> {
  const outermost = await openBackend(cwd, env);
  const scope = new AsyncLocalStorage<{ job: SupervisedJob; attempt: LoopAttempt; backend: Backend }>();
  const backend = (): Backend => scope.getStore()?.backend ?? outermost;
  /** Inside a job, whatever waits also ends when the job is stopped. */
  const bound = <Options extends Abortable>(options: Options): Options => {
    const signals = [options.signal, scope.getStore()?.job.signal].filter((signal) => signal !== undefined);
    const signal = signals.length > 1 ? AbortSignal.any(signals) : signals[0];
    signal?.throwIfAborted();
    return { ...options, signal };
  };
  const unlessAborted = (options: Abortable = {}): Backend => {
    bound(options);
    return backend();
  };

  return {
    effect: async (options, run) => runEffect(backend(), bound(options), run),
    step: async (options, run) => runStep(backend(), scope.getStore()?.attempt, bound(options), run),
    supervise: async (options, loop) =>
      supervise(backend(), bound(options), (job, attempt) =>
        scope.run({ job, attempt, backend: backendOfLoop(outermost, attempt) }, loop, job),
      ),
    get job() {
      return scope.getStore()?.job;
    },
    submit: async (options) => (await unlessAborted(options).desk.submit(submittedOrder(options))).record,
    status: async (id, options) => unlessAborted(options).desk.show(id),
    wait: async (id, options = {}) => followJob(backend(), id, bound(options)),
    cancel: async (id, options) => unlessAborted(options).desk.cancel(id),
    breaker: (context, options = {}) => breakerOf(backend, context, options),
    async snapshot(options = {}) {
      const { rt, project, config } = unlessAborted(options).local("snapshot");
      const place = { project: project.name, workspace: project.root, settings: config.snapshots };
      return (await saveMark(rt, place, options.message ?? null)).id;
    },
    async rollback(id, options = {}) {
      const { rt, project, config } = unlessAborted(options).local("rollback");
      const subject = await resolveSubject(rt, project.name, id, () => config.snapshots);
      const confirm = async (): Promise<boolean> => {
        options.signal?.throwIfAborted();
        return true;
      };
      return restore(
        rt,
        subject,
        options.undo ? { undo: true } : { scope: "task_start" },
        options.dryRun ? "dry_run" : confirm,
        () => {},
      );
    },
    close: () => outermost.close(),
  };
}

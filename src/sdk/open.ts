import { AsyncLocalStorage } from "node:async_hooks";
import { restore } from "../supervisor/jobs/restore.ts";
import type { LoopAttempt } from "../supervisor/runners/library.ts";
import { resolveSnapshotOwner } from "../supervisor/workspace/find.ts";
import { saveSnapshot } from "../supervisor/workspace/save-snapshot.ts";
import { type Backend, backendOfLoop, openBackend } from "./backend.ts";
import { breakerOf } from "./breaker.ts";
import { runEffect } from "./effect.ts";
import { followJob, submittedRequest } from "./jobs.ts";
import type { NestedEffects } from "./nested.ts";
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
  /** The tries of the steps that the caller is in, outermost first. */
  const tries = new AsyncLocalStorage<{ signal: AbortSignal; effects: NestedEffects }[]>();
  const running = new Set<Promise<unknown>>();
  const backend = (): Backend => scope.getStore()?.backend ?? outermost;
  /** Joins the caller's signal with that of the job and of the step's current try, if the caller is inside any. */
  const bound = <Options extends Abortable>(options: Options): Options => {
    const signals = [options.signal, scope.getStore()?.job.signal, tries.getStore()?.at(-1)?.signal].filter(
      (signal) => signal !== undefined,
    );
    const signal = signals.length > 1 ? AbortSignal.any(signals) : signals[0];
    signal?.throwIfAborted();
    return { ...options, signal };
  };
  const unlessAborted = (options: Abortable = {}): Backend => {
    bound(options);
    return backend();
  };
  const asTry =
    <Result>(run: (signal: AbortSignal) => Promise<Result>) =>
    (signal: AbortSignal, effects: NestedEffects) =>
      tries.run([...(tries.getStore() ?? []), { signal, effects }], run, signal);

  return {
    async effect(options, run) {
      const effect = runEffect(backend(), bound(options), run, () => running.add(effect));
      for (const { effects } of tries.getStore() ?? []) effects.add(effect);
      return effect.finally(() => running.delete(effect));
    },
    async step(options, run) {
      const fallback = options.fallback && asTry(options.fallback);
      return runStep(backend(), scope.getStore()?.attempt, bound({ ...options, fallback }), asTry(run));
    },
    supervise: async (options, loop) =>
      supervise(backend(), bound(options), (job, attempt) =>
        scope.run({ job, attempt, backend: backendOfLoop(outermost, attempt) }, loop, job),
      ),
    get job() {
      return scope.getStore()?.job;
    },
    submit: async (options) => (await unlessAborted(options).service.submit(submittedRequest(options))).record,
    status: async (id, options) => unlessAborted(options).service.show(id),
    wait: async (id, options = {}) => followJob(backend(), id, bound(options)),
    cancel: async (id, options) => unlessAborted(options).service.cancel(id),
    tell: async (id, text, options) => (await unlessAborted(options).service.tell({ name: id, text })).record,
    breaker: (context, options = {}) => breakerOf(backend, context, options),
    async snapshot(options = {}) {
      const { rt, project, config } = unlessAborted(options).local("snapshot");
      const location = { project: project.name, workspace: project.root, settings: config.snapshots };
      return (await saveSnapshot(rt, location, options.message ?? null)).id;
    },
    async rollback(id, options = {}) {
      const { rt, project, config } = unlessAborted(options).local("rollback");
      const owner = await resolveSnapshotOwner(rt, project.name, id, () => config);
      const confirm = async (): Promise<boolean> => {
        options.signal?.throwIfAborted();
        return true;
      };
      return restore(
        rt,
        owner,
        options.undo ? { undo: true } : { scope: "task_start" },
        options.dryRun ? "dry_run" : confirm,
        () => {},
      );
    },
    async close() {
      // An effect in mid-flight must still record its result.
      await Promise.allSettled(running);
      await outermost.close();
    },
  };
}

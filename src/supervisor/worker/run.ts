import type { Job, JobKey } from "../../core/job.ts";
import { sameProcess } from "../../host/processes/table.ts";
import { updateJob } from "../../store/jobs.ts";
import { requireJob, resolveJob, treeOf } from "../find-job.ts";
import type { JobRecord } from "../jobs/record.ts";
import { type JobRequest, type Origin, submitRequest } from "../jobs/request.ts";
import { publishViews } from "../jobs/views.ts";
import type { Runtime } from "../runtime.ts";
import { expireAsConfigured } from "../workspace/gc-snapshots.ts";
import type { RunControls } from "./controls.ts";
import { Dispatcher } from "./dispatcher.ts";

/** Submits a job and runs it in this process. */
export async function runJob(
  rt: Runtime,
  origin: Origin,
  request: JobRequest,
  controls: RunControls,
): Promise<JobRecord> {
  const after = await Promise.all(
    (request.after ?? []).map(async (name) => (await resolveJob(rt, origin.project, name)).id),
  );
  const { job, notes } = await submitRequest(
    rt,
    { ...origin, foregroundProcess: rt.launcher.self() },
    { ...request, after },
  );
  for (const note of notes) controls.watcher.trouble(note);
  return runUntilSettled(rt, job, controls);
}

/** Runs a job and its descendants in this process, until none of them can go on without a person. */
export async function runUntilSettled(rt: Runtime, job: JobKey, controls: RunControls): Promise<JobRecord> {
  controls.watcher.follow(job.id);
  await new Dispatcher(rt, { project: job.project, tree: job.id, once: true }, controls).run();
  await leaveToWorkers(rt, job);
  const { policy } = await rt.store.read((tx) => requireJob(tx, job));
  await expireAsConfigured(rt, job.project, policy.source.root);
  return publishViews(rt, job, controls.watcher);
}

/**
 * Releases the jobs that are still queued. No worker takes them while this process lives, and a worker on another host
 * cannot tell when it ends.
 */
async function leaveToWorkers(rt: Runtime, root: JobKey): Promise<void> {
  const isLeft = ({ status, foregroundProcess }: Job): boolean =>
    status.state === "queued" && sameProcess(foregroundProcess, rt.launcher.self());
  for (const key of (await rt.store.read((tx) => treeOf(tx, root))).filter(isLeft)) {
    await rt.store.write(key, async (tx) => {
      const job = await requireJob(tx, key);
      if (isLeft(job)) await updateJob(tx, { ...job, foregroundProcess: null });
    });
  }
}

import type { Job, JobKey } from "../../core/job.ts";
import { sameProcess } from "../../host/processes/table.ts";
import { updateJob } from "../../store/jobs.ts";
import { requireJob, resolveJob, treeOf } from "../find-job.ts";
import type { JobRecord } from "../jobs/record.ts";
import { type Order, type Origin, placeOrder } from "../jobs/request.ts";
import { publishViews } from "../jobs/views.ts";
import type { Runtime } from "../runtime.ts";
import type { Foreground } from "./controls.ts";
import { Dispatcher } from "./dispatcher.ts";

/** Submits a job and runs it in this process. */
export async function runJob(rt: Runtime, origin: Origin, order: Order, foreground: Foreground): Promise<JobRecord> {
  const after = order.after === undefined ? undefined : (await resolveJob(rt, origin.project, order.after)).id;
  const { job, notes } = await placeOrder(rt, { ...origin, attendant: rt.launcher.self() }, { ...order, after });
  for (const note of notes) foreground.watcher.trouble(note);
  return seeThrough(rt, job, foreground);
}

/** Runs a job and its descendants in this process, until none of them can go on without a person. */
export async function seeThrough(rt: Runtime, job: JobKey, foreground: Foreground): Promise<JobRecord> {
  foreground.watcher.follow(job.id);
  await new Dispatcher(rt, { project: job.project, tree: job.id, once: true }, foreground).run();
  await leaveToWorkers(rt, job);
  return publishViews(rt, job, foreground.watcher);
}

/** This process may live on, and a worker on another host could not tell if it did. */
async function leaveToWorkers(rt: Runtime, root: JobKey): Promise<void> {
  const isLeft = ({ status, attendant }: Job): boolean =>
    status.state === "queued" && sameProcess(attendant, rt.launcher.self());
  for (const key of (await rt.store.read((tx) => treeOf(tx, root))).filter(isLeft)) {
    await rt.store.write(key, async (tx) => {
      const job = await requireJob(tx, key);
      if (isLeft(job)) await updateJob(tx, { ...job, attendant: null });
    });
  }
}

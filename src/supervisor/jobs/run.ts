import type { JobKey } from "../../core/job.ts";
import { Dispatcher } from "../queue/dispatch.ts";
import type { Order, Origin } from "../queue/order.ts";
import { placeOrder } from "../queue/order.ts";
import type { Runtime } from "../runtime.ts";
import { resolveJob } from "./find.ts";
import type { JobRecord } from "./record.ts";
import { publishViews } from "./views.ts";
import type { Foreground } from "./watcher.ts";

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
  return publishViews(rt, job, foreground.watcher);
}

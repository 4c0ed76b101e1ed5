import type { Attempt, Job } from "../../core/job.ts";
import { listAttempts } from "../../store/attempts.ts";
import { jobsInState } from "../../store/jobs.ts";
import type { Runtime } from "../runtime.ts";
import { isOrphaned } from "./orphan.ts";
import { reclaim } from "./reclaim.ts";
import { publishViews } from "./views.ts";
import type { Repair, Watcher } from "./watcher.ts";

/** Takes back every job whose supervisor is gone, unless `spare` says to leave it for now. */
export async function reconcile(
  rt: Runtime,
  project: string,
  watcher: Pick<Watcher, "trouble">,
  spare: (job: Job, attempt: Attempt) => boolean = () => false,
): Promise<Repair[]> {
  const orphans = await rt.store.read(async (tx) => {
    const found: Job[] = [];
    for (const job of await jobsInState(tx, project, "running")) {
      const attempt = (await listAttempts(tx, job)).at(-1);
      if (attempt && !spare(job, attempt) && isOrphaned(rt, attempt)) found.push(job);
    }
    return found;
  });
  const repairs = await Promise.all(orphans.map((job) => reclaim(rt, job)));
  for (const job of orphans) await publishViews(rt, job, watcher);
  return repairs.filter((repair) => repair !== null);
}

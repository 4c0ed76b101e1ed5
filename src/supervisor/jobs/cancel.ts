import type { JobKey } from "../../core/job.ts";
import { listAttempts, updateLiveAttempt } from "../../store/attempts.ts";
import { record } from "../audit/record.ts";
import { reclaim } from "../recovery/reclaim.ts";
import type { Runtime } from "../runtime.ts";
import { requireJob } from "./find.ts";
import type { JobRecord } from "./record.ts";
import { settleJob } from "./settle.ts";
import { publishViews } from "./views.ts";
import type { Watcher } from "./watcher.ts";

const POLL_MS = 100;

/** Returns once the job has ended and its processes are gone. A job that had already ended is left as it is. */
export async function cancelJob(rt: Runtime, key: JobKey, watcher: Pick<Watcher, "trouble">): Promise<JobRecord> {
  // The attempt's own supervisor does the stopping. If it is gone or never answers, the attempt is taken from it.
  while (!(await requestCancel(rt, key)) && !(await reclaim(rt, key))) await rt.clock.sleep(POLL_MS);
  return publishViews(rt, key, watcher);
}

/** Whether the job has ended. */
function requestCancel(rt: Runtime, key: JobKey): Promise<boolean> {
  return rt.store.write(key, async (tx) => {
    const job = await requireJob(tx, key);
    const attempt = (await listAttempts(tx, key)).at(-1);
    if (attempt && !attempt.end) {
      if (attempt.cancelledBy) return false;
      await updateLiveAttempt(tx, key, attempt.number, { cancelledBy: rt.actor });
      await record(rt, tx, key, [{ type: "job.cancel_requested", by: rt.actor }]);
      return false;
    }
    if (["queued", "waiting", "blocked"].includes(job.status.state)) {
      await settleJob(rt, tx, job, { state: "cancelled", reason: `Cancelled by ${rt.actor}.` });
    }
    return true;
  });
}

import { hasEnded, type JobKey } from "../../core/job.ts";
import { listAttempts, updateLiveAttempt } from "../../store/attempts.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob, treeOf } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { reclaim } from "./reclaim.ts";
import type { JobRecord } from "./record.ts";
import { settleJob } from "./settle.ts";
import { publishViews } from "./views.ts";
import type { Watcher } from "./watcher.ts";

const POLL_MS = 100;

/**
 * Returns once the job and its descendants have ended and their processes are gone. Jobs that had already ended stay as
 * they are.
 */
export async function cancelJob(rt: Runtime, key: JobKey, watcher: Pick<Watcher, "trouble">): Promise<JobRecord> {
  for (;;) {
    const open = (await rt.store.read((tx) => treeOf(tx, key))).filter(({ status }) => !hasEnded(status.state));
    if (open.length === 0) return publishViews(rt, key, watcher);
    let stopping = false;
    for (const job of open) {
      // The process that runs an attempt stops it. If that process is gone or never answers, `reclaim` ends the
      // attempt.
      if ((await requestCancel(rt, job)) || (await reclaim(rt, job))) await publishViews(rt, job, watcher);
      else stopping = true;
    }
    if (stopping) await rt.clock.sleep(POLL_MS);
  }
}

/** Cancels a job that is not running, or asks its supervisor to. Returns whether the job has ended. */
function requestCancel(rt: Runtime, key: JobKey): Promise<boolean> {
  return rt.store.write(key, async (tx) => {
    const job = await requireJob(tx, key);
    const attempt = (await listAttempts(tx, key)).at(-1);
    if (attempt && !attempt.end) {
      if (attempt.cancelledBy) return false;
      await updateLiveAttempt(tx, key, attempt.number, { cancelledBy: rt.actor });
      await writeAudit(rt, tx, key, [{ type: "job.cancel_requested", by: rt.actor }]);
      return false;
    }
    if (!hasEnded(job.status.state)) {
      await settleJob(rt, tx, job, { state: "cancelled", reason: `Cancelled by ${rt.actor}.` });
    }
    return true;
  });
}

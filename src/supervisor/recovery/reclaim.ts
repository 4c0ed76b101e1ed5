import type { Ending, JobKey } from "../../core/job.ts";
import { listAttempts } from "../../store/attempts.ts";
import { requireJob } from "../jobs/find.ts";
import { settleAttempt } from "../jobs/settle.ts";
import type { Runtime } from "../runtime.ts";
import { isOrphaned } from "./orphan.ts";

/** Ends the job's attempt if it is orphaned, and says whether it was. */
export async function reclaim(rt: Runtime, key: JobKey): Promise<boolean> {
  const attempt = (await rt.store.read((tx) => listAttempts(tx, key))).at(-1);
  if (!attempt || !isOrphaned(rt, attempt)) return false;
  // Processes first: once the attempt has ended, nobody would look for them again.
  if (attempt.supervisor.host === rt.launcher.self().host) await rt.launcher.stop(attempt.ownership);
  await rt.store.write(key, async (tx) => {
    const now = (await listAttempts(tx, key))[attempt.number - 1];
    if (!now || now.end) return;
    const ending: Ending = now.cancelledBy
      ? { type: "cancelled", reason: `Cancelled by ${now.cancelledBy}.` }
      : { type: "lost" };
    await settleAttempt(rt, tx, await requireJob(tx, key), attempt.number, { ending, answer: null });
  });
  return true;
}

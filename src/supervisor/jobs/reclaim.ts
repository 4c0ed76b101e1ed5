import { cancelReason } from "../../core/cancellation.ts";
import { BEAT_MS } from "../../core/clock.ts";
import { AGENT_ENDED, type Attempt, type Ending, type JobKey } from "../../core/job.ts";
import { isByHand } from "../../core/run-mode.ts";
import type { Stopped } from "../../host/processes/stop.ts";
import { listAttempts } from "../../store/attempts.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { changesOf } from "../workspace/diff.ts";
import { snapshotOwnerOf } from "../workspace/timeline.ts";
import { isOrphaned, lastRenewedMs } from "./orphan.ts";
import { settleAttempt } from "./settle.ts";
import type { Repair } from "./watcher.ts";

/** Ends the job's attempt if its supervisor is gone, and stops its processes. Null if there was nothing to end. */
export async function reclaim(rt: Runtime, key: JobKey): Promise<Repair | null> {
  const attempt = (await rt.store.read((tx) => listAttempts(tx, key))).at(-1);
  if (!attempt || !isOrphaned(rt, attempt)) return null;
  // Processes first: once the attempt has ended, nobody would look for them again.
  const { isLocal, found: stopped, survivors } = await stopProcesses(rt, attempt);
  const job = await rt.store.read((tx) => requireJob(tx, key));
  const undone = isLocal && attempt.ownership.sandboxed ? await recover(rt, attempt) : [];
  // This also closes a snapshot operation that was cut off. If the snapshots are broken or on another host, the next
  // command that needs them reports it.
  const changes = await changesOf(
    rt,
    snapshotOwnerOf(job),
    stopped > 0 ? undefined : lastRenewedMs(rt, attempt) + BEAT_MS,
  ).catch(() => null);
  return rt.store.write(key, async (tx) => {
    const now = (await listAttempts(tx, key))[attempt.number - 1];
    // A supervisor may have renewed its lease meanwhile. Unless its agent was stopped here, that still runs, or has
    // only just been launched.
    if (!now || now.end || !(stopped > 0 || isOrphaned(rt, now))) return null;
    // Belay never owns the processes of an agent that was started by hand.
    const unreachedHost = isLocal || isByHand(attempt.why) ? null : attempt.supervisor.host;
    const ending: Ending = now.cancelledBy
      ? { type: "cancelled", reason: cancelReason(now.cancelledBy, { unreachedHost, survivors }) }
      : lossOf(attempt);
    if (undone.length > 0)
      await writeAudit(
        rt,
        tx,
        job,
        undone.map((text) => ({ type: "notice", text })),
      );
    const settled = await settleAttempt(rt, tx, job, attempt.number, { ending, answer: null, checks: [], changes });
    return { id: job.id, stopped_processes: stopped, state: settled.job.status.state };
  });
}

async function recover(rt: Runtime, { ownership }: Attempt): Promise<string[]> {
  return (await import("../workspace/sandbox-files.ts")).recoverSandbox(rt, ownership.marker);
}

/** A task that was started by hand is lost only with its agent. */
function lossOf({ why }: Attempt): Ending {
  return isByHand(why) ? AGENT_ENDED : { type: "lost" };
}

/** `isLocal` says whether the attempt ran where this process can see it. */
async function stopProcesses(rt: Runtime, attempt: Attempt): Promise<Stopped & { isLocal: boolean }> {
  const { supervisor, ownership, cancelledBy } = attempt;
  if (supervisor.host === rt.launcher.self().host) return { ...(await rt.launcher.stop(ownership)), isLocal: true };
  // In a fleet another name is normally another machine, whose worker may yet renew its lease.
  if (rt.store.fleet && !cancelledBy) return { found: 0, survivors: [], isLocal: false };
  // The host may be this machine under another name. Search only by the marker, since the process id could be an
  // unrelated process here.
  const stopped = await rt.launcher.stop({ ...ownership, root: null });
  return { ...stopped, isLocal: stopped.found > 0 };
}

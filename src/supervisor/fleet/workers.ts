import { LEASE_MS } from "../../core/clock.ts";
import { boundHost, hasStarted, type Post } from "../../core/fleet.ts";
import type { Job } from "../../core/job.ts";
import { listOperations } from "../../store/operations.ts";
import type { Tx } from "../../store/tables.ts";
import { type Worker, workersSeenSince } from "../../store/workers.ts";
import { requireJob } from "../jobs/find.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";

export async function liveWorkers(rt: Runtime, tx: Tx, project: string): Promise<Worker[]> {
  const seen = await workersSeenSince(tx, project, leaseNowMs(rt) - LEASE_MS);
  return seen.filter(({ supervisor }) => rt.launcher.isAlive(supervisor) !== false);
}

/** Reads what `boundHost` goes by. */
export async function readBoundHost(rt: Runtime, tx: Tx, job: Job, posts: readonly Post[]): Promise<string | null> {
  return boundHost(job, {
    predecessor: job.after && (await requireJob(tx, { ...job, id: job.after.id })),
    isStaffed: posts.some(({ host }) => host === job.host),
    hasEdits:
      hasStarted(job) && (await listOperations(tx, job)).some(({ before, after }) => (after ?? before) !== before),
    nowMs: rt.clock.nowMs(),
  });
}

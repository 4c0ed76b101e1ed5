import { LEASE_MS } from "../../core/clock.ts";
import { boundHost, hasStarted, type WorkerInfo } from "../../core/fleet.ts";
import type { Job } from "../../core/job.ts";
import { route } from "../../core/lanes/route.ts";
import { listOperations } from "../../store/operations.ts";
import type { Tx } from "../../store/tables.ts";
import { type Worker, workersSeenSince } from "../../store/workers.ts";
import { predecessorsOf } from "../find-job.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";
import { QueueStateReader } from "./queue-state.ts";

export async function liveWorkers(rt: Runtime, tx: Tx, project: string): Promise<Worker[]> {
  const seen = await workersSeenSince(tx, project, leaseNowMs(rt) - LEASE_MS);
  return seen.filter(({ supervisor }) => rt.launcher.isAlive(supervisor) !== false);
}

/** The lane that a queued job would run on now, and the only host that it can run on, if there is one. */
export async function readNeeds(
  rt: Runtime,
  tx: Tx,
  job: Job,
  workerInfos: readonly WorkerInfo[],
): Promise<{ lane: string; host: string | null }> {
  const followed = await predecessorsOf(tx, job);
  // Walk back along `--after` only if the nearest jobs are done. Otherwise a long queued chain would be read for each of
  // its jobs.
  for (const link of followed.every(({ status }) => status.state === "done") ? followed : []) {
    const earlier = await predecessorsOf(tx, link);
    followed.push(...earlier.filter(({ id }) => !followed.some((each) => each.id === id)));
  }
  const lane = await nextLane(rt, tx, job);
  const host = boundHost(job, {
    followed,
    hasWorker: workerInfos.some(({ host, lanes }) => host === job.host && lanes.includes(lane)),
    hasEdits:
      hasStarted(job) && (await listOperations(tx, job)).some(({ before, after }) => (after ?? before) !== before),
    nowMs: rt.clock.nowMs(),
  });
  return { lane, host };
}

async function nextLane(rt: Runtime, tx: Tx, job: Job): Promise<string> {
  const { status, policy } = job;
  if (status.state !== "queued" || policy.route.length === 1) return policy.lane.name;
  const routed = route(job, status.why, await new QueueStateReader(rt, tx).stateFor(job));
  return (routed.type === "start" ? routed : policy).lane.name;
}

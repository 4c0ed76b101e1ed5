import type { Job } from "../../core/job.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";

/** Calls a worker to a queued job, now or at `atMs`, unless the job has a process of its own to run it. */
export async function wakeWorker(
  rt: Runtime,
  tx: Tx,
  { project, id, attendant, policy: { lane } }: Job,
  atMs = 0,
): Promise<void> {
  if (!attendant && !lane.inProcess)
    await tx.wake({ project, job: id, lane: lane.name, afterMs: atMs - rt.clock.nowMs() });
}

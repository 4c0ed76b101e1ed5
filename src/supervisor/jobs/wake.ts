import type { Job } from "../../core/job.ts";
import { runModeOf } from "../../core/run-mode.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";

/** Wakes a worker for a queued job, now or at `atMs`, unless the job has its own process to run it. */
export async function wakeWorker(rt: Runtime, tx: Tx, job: Job, atMs = 0): Promise<void> {
  const { kind, lane } = runModeOf(job);
  if (job.foregroundProcess || kind === "library") return;
  await tx.wake({ project: job.project, job: job.id, lane: lane.name, afterMs: atMs - rt.clock.nowMs() });
}

import type { Hold, Refusal } from "../../core/admission.ts";
import type { Job, JobStatus } from "../../core/job.ts";
import { LOG_CODES } from "../../core/lanes/route.ts";
import { isoOf } from "../../core/text.ts";
import { updateJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { reportBlocks } from "../audit/log.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";
import { settleJob } from "./settle.ts";
import { wakeWorker } from "./wake.ts";

/**
 * Whether a hold should be recorded and has not been yet. A wait for another job or a free slot is never recorded,
 * because it is worked out afresh whenever somebody asks.
 */
export function isUnrecordedHold({ status }: Job, { on, waitsFor, blocks }: Hold): boolean {
  const matters = on === "lane" || on === "session" || blocks !== undefined;
  return matters && status.state === "queued" && status.held?.waitsFor !== waitsFor;
}

/** Carries out a refusal, or records a hold once. */
export async function holdOrRefuse(rt: Runtime, tx: Tx, job: Job, admission: Hold | Refusal): Promise<Job> {
  const { blocks = [] } = admission;
  if (admission.type === "refuse") {
    const { state, reason } = admission;
    await reportBlocks(rt, tx, job, blocks, "dropped");
    const status: JobStatus =
      state === "dropped" ? { state, reason, code: LOG_CODES[blocks[0]?.kind ?? "infra"] } : { state, reason };
    return (await settleJob(rt, tx, job, status)).job;
  }
  if (job.status.state !== "queued" || !isUnrecordedHold(job, admission)) return job;
  const { on, waitsFor, untilMs } = admission;
  const held = { ...job, status: { ...job.status, held: { on, waitsFor } } };
  await updateJob(tx, held);
  if (untilMs !== undefined) await wakeWorker(rt, tx, job, untilMs);
  await reportBlocks(rt, tx, job, blocks, "held");
  await writeAudit(rt, tx, job, [{ type: "job.held", waits_for: waitsFor, until: isoOf(untilMs) ?? null }]);
  return held;
}

import type { AuditEntry } from "../../core/audit/chain.ts";
import type { Clock } from "../../core/clock.ts";
import { hasEnded } from "../../core/job.ts";
import type { JobRecord } from "../jobs/record.ts";
import { type JobService, LOG_PAGE, POLL_MS } from "./job-service.ts";

/** Passes the job's audit entries to `onEntry`. With `follow`, it goes on until the job ends or needs a person. */
export async function readLog(
  service: JobService,
  clock: Clock,
  name: string,
  follow: boolean,
  onEntry: (entry: AuditEntry) => Promise<void>,
): Promise<JobRecord> {
  for (let page = { name, seq: 0 }; ; ) {
    const { entries, record } = await service.log(page);
    for (const entry of entries) await onEntry(entry);
    page = { name: record.id, seq: entries.at(-1)?.seq ?? page.seq };
    if (entries.length > 0 && (follow || entries.length === LOG_PAGE)) continue;
    if (!follow || !goesOn(record) || record.orphaned) return record;
    await clock.sleep(POLL_MS);
  }
}

/**
 * Returns when the job has ended or needs a person. `onLook` sees the job at each poll, and returns false to stop
 * waiting.
 */
export async function waitFor(
  service: JobService,
  clock: Clock,
  name: string,
  onLook: (record: JobRecord) => boolean | Promise<boolean>,
  signal?: AbortSignal,
): Promise<JobRecord> {
  let record = await service.peek(name);
  for (; goesOn(record) && (await onLook(record)); record = await service.show(record.id)) {
    await clock.sleep(POLL_MS, signal);
    signal?.throwIfAborted();
  }
  return service.collect(record.id);
}

function goesOn({ state, needs_person }: JobRecord): boolean {
  return !hasEnded(state) && !needs_person;
}

import type { AuditEntry } from "../../core/audit/chain.ts";
import { LEASE_MS } from "../../core/clock.ts";
import type { JobKey } from "../../core/job.ts";
import { readEntries } from "../../store/audit.ts";
import type { Runtime } from "../runtime.ts";
import { requireJob } from "./find.ts";
import { type JobRecord, recordOf } from "./record.ts";

const POLL_MS = 200;

/** Hands over the job's entries so far and, when following, those to come until nothing runs it. */
export async function readLog(
  rt: Runtime,
  key: JobKey,
  follow: boolean,
  onEntry: (entry: AuditEntry) => Promise<void>,
): Promise<JobRecord> {
  let seq = 0;
  for (;;) {
    const record = await rt.store.read(async (tx) => {
      for await (const entry of readEntries(tx, key.project, { chain: key.id, seq })) {
        await onEntry(entry);
        seq = entry.seq;
      }
      return recordOf(rt, tx, await requireJob(tx, key));
    });
    // A queued job is between two attempts, unless its time has long passed with nobody to start the next.
    const dueMs = Date.parse(record.retry_at ?? record.updated_at);
    const goesOn =
      record.state === "queued" ? rt.clock.nowMs() < dueMs + LEASE_MS : record.state === "running" && !record.orphaned;
    if (!follow || !goesOn) return record;
    await rt.clock.sleep(POLL_MS);
  }
}

import { BelayError } from "../core/errors.ts";
import type { Attempt, JobKey } from "../core/job.ts";
import { attemptEndJson, attemptOf, attemptRowOf, ownershipJson, sandboxJson } from "./job-rows.ts";
import type { Tx } from "./tables.ts";

type AttemptChange = Partial<
  Pick<Attempt, "conversation" | "supervisor" | "ownership" | "leaseExpiresAtMs" | "cancelledBy" | "end" | "sandbox">
>;

export async function insertAttempt({ db }: Tx, job: JobKey, attempt: Attempt): Promise<void> {
  await db.insertInto("attempts").values(attemptRowOf(job, attempt)).execute();
}

/**
 * Updates an attempt that is still open, and throws `lease_lost` if it has ended. The error rolls back the whole
 * transaction, so a process that has lost its job commits nothing. A lease that has expired, as after sleep, can still
 * be renewed if nobody has taken the job.
 */
export async function updateLiveAttempt(
  { db }: Tx,
  job: JobKey,
  number: number,
  change: AttemptChange,
): Promise<{ cancelledBy: string | null }> {
  const row = await db
    .updateTable("attempts")
    .set({
      conversation: change.conversation === undefined ? undefined : JSON.stringify(change.conversation),
      supervisor: change.supervisor && JSON.stringify(change.supervisor),
      ownership: change.ownership && ownershipJson(change.ownership),
      sandbox: change.sandbox && sandboxJson(change.sandbox),
      lease_expires_at: change.leaseExpiresAtMs,
      cancelled_by: change.cancelledBy,
      outcome: change.end && attemptEndJson(change.end),
    })
    .where("project", "=", job.project)
    .where("job", "=", job.id)
    .where("number", "=", number)
    .where("outcome", "is", null)
    .returning("cancelled_by")
    .executeTakeFirst();
  if (row) return { cancelledBy: row.cancelled_by };
  throw new BelayError("lease_lost", `Another process has taken over job ${job.id}. See \`belay status ${job.id}\`.`);
}

/** Oldest first. */
export async function listAttempts({ db }: Tx, job: JobKey): Promise<Attempt[]> {
  const attempts = db.selectFrom("attempts").selectAll().where("project", "=", job.project).where("job", "=", job.id);
  return (await attempts.orderBy("number").execute()).map(attemptOf);
}

/** The attempts that began since `sinceMs` and ended in this way. */
export async function attemptsEndedAs(
  { db }: Tx,
  ending: "lost" | "cancelled",
  project: string,
  sinceMs: number,
): Promise<Attempt[]> {
  const recent = db
    .selectFrom("attempts")
    .selectAll()
    .where("project", "=", project)
    .where("started_at", ">=", sinceMs);
  const rows = await recent.where("outcome", "like", `%"type":"${ending}"%`).execute();
  return rows.map(attemptOf);
}

/** When the oldest attempt that still runs on any host began. */
export async function oldestOpenAttemptMs({ db }: Tx): Promise<number | undefined> {
  const open = db
    .selectFrom("attempts")
    .select("started_at")
    .where((eb) => eb("outcome", "is", null));
  return (await open.orderBy("started_at").limit(1).executeTakeFirst())?.started_at;
}

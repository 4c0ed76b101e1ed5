import type { JobKey, Supervisor } from "../core/job.ts";
import type { Tx } from "./tables.ts";

export async function saveWorker(
  { db }: Tx,
  { project, id }: JobKey,
  supervisor: Supervisor,
  nowMs: number,
): Promise<void> {
  await db
    .insertInto("workers")
    .values({ project, id, supervisor: JSON.stringify(supervisor), seen_at: nowMs })
    .onConflict((conflict) => conflict.columns(["project", "id"]).doUpdateSet({ seen_at: nowMs }))
    .execute();
}

/** With it go the rows of any that died before `beforeMs`. */
export async function deleteWorker({ db }: Tx, { project, id }: JobKey, beforeMs: number): Promise<void> {
  const workers = db.deleteFrom("workers").where("project", "=", project);
  await workers.where((eb) => eb("id", "=", id).or("seen_at", "<", beforeMs)).execute();
}

export async function workersSeenSince({ db }: Tx, project: string, sinceMs: number): Promise<Supervisor[]> {
  const workers = db.selectFrom("workers").select("supervisor").where("project", "=", project);
  return (await workers.where("seen_at", ">=", sinceMs).execute()).map(({ supervisor }) => JSON.parse(supervisor));
}

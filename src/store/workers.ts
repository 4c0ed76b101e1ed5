import type { WorkerInfo } from "../core/fleet.ts";
import type { JobKey, Supervisor } from "../core/job.ts";
import type { Tx } from "./tables.ts";

export interface Worker {
  supervisor: Supervisor;
  /** Null where there is no fleet. */
  info: WorkerInfo | null;
}

export async function saveWorker(
  { db }: Tx,
  { project, id }: JobKey,
  { supervisor, info }: Worker,
  nowMs: number,
): Promise<void> {
  const changing = { post: JSON.stringify(info), seen_at: nowMs };
  await db
    .insertInto("workers")
    .values({ project, id, supervisor: JSON.stringify(supervisor), ...changing })
    .onConflict((conflict) => conflict.columns(["project", "id"]).doUpdateSet(changing))
    .execute();
}

/** Also deletes the rows of workers that were last seen before `beforeMs`. */
export async function deleteWorker({ db }: Tx, { project, id }: JobKey, beforeMs: number): Promise<void> {
  const workers = db.deleteFrom("workers").where("project", "=", project);
  await workers.where((eb) => eb("id", "=", id).or("seen_at", "<", beforeMs)).execute();
}

export async function workersSeenSince({ db }: Tx, project: string, sinceMs: number): Promise<Worker[]> {
  const workers = db.selectFrom("workers").select(["supervisor", "post"]).where("project", "=", project);
  const rows = await workers.where("seen_at", ">=", sinceMs).execute();
  return rows.map(({ supervisor, post }) => ({ supervisor: JSON.parse(supervisor), info: JSON.parse(post) }));
}

import type { Job, JobKey } from "../core/job.ts";
import type { Tables, Tx } from "./tables.ts";

export async function insertJob({ db }: Tx, job: Job, ordinal: number): Promise<void> {
  const { project, id, title, prompt, workspace } = job;
  const task = JSON.stringify({ title, prompt, workspace });
  await db
    .insertInto("jobs")
    .values({ project, id, ordinal, role: job.policy.role.name, task, created_at: job.createdAtMs, ...changing(job) })
    .execute();
}

export async function updateJob({ db }: Tx, job: Job): Promise<void> {
  await db.updateTable("jobs").set(changing(job)).where("project", "=", job.project).where("id", "=", job.id).execute();
}

export async function findJob({ db }: Tx, { project, id }: JobKey): Promise<Job | null> {
  const row = await db
    .selectFrom("jobs")
    .selectAll()
    .where("project", "=", project)
    .where("id", "=", id)
    .executeTakeFirst();
  return row ? jobOf(row) : null;
}

/** Newest first. */
export async function listJobs({ db }: Tx, project: string, limit: number): Promise<Job[]> {
  const all = db.selectFrom("jobs").selectAll().where("project", "=", project);
  const rows = await all.orderBy("ordinal", "desc").limit(limit).execute();
  return rows.map(jobOf);
}

/** Those that run now, or were still running at that time. */
export async function jobsActiveSince({ db }: Tx, project: string, sinceMs: number): Promise<Job[]> {
  const all = db.selectFrom("jobs").selectAll().where("project", "=", project);
  return (await all.where((eb) => eb("state", "=", "running").or("updated_at", ">=", sinceMs)).execute()).map(jobOf);
}

/** In any project. */
export async function anyRunningJob({ db }: Tx): Promise<JobKey | undefined> {
  return db.selectFrom("jobs").select(["project", "id"]).where("state", "=", "running").limit(1).executeTakeFirst();
}

/** A range, which both engines serve from the primary key; `like` would scan the project. */
export async function jobIdsWithPrefix({ db }: Tx, project: string, prefix: string): Promise<string[]> {
  const ids = db.selectFrom("jobs").select("id").where("project", "=", project);
  const rows = await ids.where("id", ">=", prefix.padEnd(8, "0")).where("id", "<=", prefix.padEnd(8, "f")).execute();
  return rows.map(({ id }) => id);
}

function changing(
  job: Job,
): Pick<Tables["jobs"], "state" | "lane" | "status" | "policy" | "answer" | "changes" | "updated_at"> {
  return {
    state: job.status.state,
    lane: job.policy.lane.name,
    status: JSON.stringify(job.status),
    policy: JSON.stringify(job.policy),
    answer: JSON.stringify(job.answer),
    changes: JSON.stringify(job.changes),
    updated_at: job.updatedAtMs,
  };
}

function jobOf(row: Tables["jobs"]): Job {
  return {
    project: row.project,
    id: row.id,
    ...JSON.parse(row.task),
    status: JSON.parse(row.status),
    policy: JSON.parse(row.policy),
    answer: JSON.parse(row.answer),
    changes: JSON.parse(row.changes),
    createdAtMs: row.created_at,
    updatedAtMs: row.updated_at,
  };
}

import type { SelectQueryBuilder } from "kysely";
import { sha256 } from "../core/digest.ts";
import type { Job, JobKey, JobState } from "../core/job.ts";
import { jobOf, jsonColumnsOf } from "./job-rows.ts";
import type { Tables, Tx } from "./tables.ts";

type Query = SelectQueryBuilder<Tables, "jobs", Tables["jobs"]>;

export async function insertJob({ db }: Tx, job: Job, ordinal: number): Promise<void> {
  const { project, id, key, ancestors, policy, family, schedule } = job;
  const fixed = {
    family,
    schedule,
    role: policy.role.name,
    key: key === null ? null : sha256(key),
    root: ancestors.at(-1) ?? null,
  };
  await db
    .insertInto("jobs")
    .values({ project, id, ordinal, created_at: job.createdAtMs, ...fixed, ...changing(job) })
    .execute();
}

export async function updateJob({ db }: Tx, job: Job): Promise<void> {
  await db.updateTable("jobs").set(changing(job)).where("project", "=", job.project).where("id", "=", job.id).execute();
}

export async function findJob(tx: Tx, { project, id }: JobKey): Promise<Job | null> {
  return (await jobsOf(ofProject(tx, project).where("id", "=", id)))[0] ?? null;
}

/** The newest job that was submitted under this key. */
export async function findJobByKey(tx: Tx, project: string, key: string): Promise<Job | null> {
  const keyed = ofProject(tx, project).where("key", "=", sha256(key));
  return (await jobsOf(keyed.orderBy("ordinal", "desc").limit(1)))[0] ?? null;
}

/** Newest first. */
export function listJobs(tx: Tx, project: string, limit: number): Promise<Job[]> {
  return jobsOf(ofProject(tx, project).orderBy("ordinal", "desc").limit(limit));
}

/** The ids of the jobs that are not children, oldest first. */
export async function rootIds({ db }: Tx, project: string): Promise<string[]> {
  const roots = db.selectFrom("jobs").select("id").where("project", "=", project).where("root", "is", null);
  return (await roots.orderBy("ordinal").execute()).map(({ id }) => id);
}

/** The newest job that is nobody's child, if there is any. */
export async function lastRootId({ db }: Tx, project: string): Promise<string[]> {
  const roots = db.selectFrom("jobs").select("id").where("project", "=", project).where("root", "is", null);
  return (await roots.orderBy("ordinal", "desc").limit(1).execute()).map(({ id }) => id);
}

/** Oldest first. */
export function jobsInState(tx: Tx, project: string, state: JobState): Promise<Job[]> {
  return jobsOf(ofProject(tx, project).where("state", "=", state).orderBy("ordinal"));
}

/**
 * A page of queued jobs, oldest first. Pass `last` as the next `after`. On the lanes in `except`, only children are
 * returned.
 */
export async function pageOfQueue(
  tx: Tx,
  project: string,
  { after, limit, except }: { after: number; limit: number; except: readonly string[] },
): Promise<{ jobs: Job[]; last: number }> {
  const queued = ofProject(tx, project).where("state", "=", "queued").where("ordinal", ">", after);
  const wanted =
    except.length > 0 ? queued.where((eb) => eb("lane", "not in", except).or("root", "is not", null)) : queued;
  const rows = await wanted.orderBy("ordinal").limit(limit).execute();
  return { jobs: rows.map(jobOf), last: rows.at(-1)?.ordinal ?? after };
}

/** Oldest first, so each comes after its parent. */
export async function descendantsOf(tx: Tx, { project, id, ancestors }: Job): Promise<Job[]> {
  const tree = await jobsOf(
    ofProject(tx, project)
      .where("root", "=", ancestors.at(-1) ?? id)
      .orderBy("ordinal"),
  );
  return tree.filter((each) => each.ancestors.includes(id));
}

/** The column has only each key's digest, so this searches the jobs' JSON. */
export async function keysWithPrefix(tx: Tx, project: string, prefix: string): Promise<string[]> {
  const jobs = await jobsOf(ofProject(tx, project).where("key", "is not", null).where("task", "like", `%${prefix}%`));
  return jobs.flatMap(({ key }) => (key?.startsWith(prefix) ? [key] : []));
}

/** Those whose folder has not been removed, oldest first. */
export async function jobsWithWorktree(tx: Tx, project: string): Promise<Job[]> {
  // Sorted here, since SQLite would serve an `order by` by reading the project's whole history.
  const rows = await ofProject(tx, project).where("worktree", "is not", null).execute();
  return rows.sort((a, b) => a.ordinal - b.ordinal).map(jobOf);
}

/** The jobs that are in one of these states now, or have changed since `sinceMs`. Oldest first. */
export async function jobsActiveSince(
  tx: Tx,
  project: string,
  sinceMs: number,
  states: readonly JobState[] = ["running"],
): Promise<Job[]> {
  // Two queries, since SQLite would serve an `or` by reading the project's whole history.
  const rows = [
    ...(await ofProject(tx, project).where("updated_at", ">=", sinceMs).execute()),
    ...(await ofProject(tx, project).where("state", "in", states).execute()).filter((row) => row.updated_at < sinceMs),
  ];
  return rows.sort((a, b) => a.ordinal - b.ordinal).map(jobOf);
}

export async function lastSuccessMs({ db }: Tx, { project, family }: Job): Promise<number | null> {
  const done = db
    .selectFrom("jobs")
    .select("updated_at")
    .where((eb) => eb.and({ project, family, state: "done" }));
  return (await done.orderBy("updated_at", "desc").limit(1).executeTakeFirst())?.updated_at ?? null;
}

/** A job of the schedule that is queued or running. */
export async function activeJobOfSchedule(tx: Tx, project: string, schedule: string): Promise<Job | null> {
  const active = ofProject(tx, project).where("schedule", "=", schedule).where("state", "in", ["queued", "running"]);
  return (await jobsOf(active.limit(1)))[0] ?? null;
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

function ofProject({ db }: Tx, project: string): Query {
  return db.selectFrom("jobs").selectAll().where("project", "=", project);
}

async function jobsOf(query: Query): Promise<Job[]> {
  return (await query.execute()).map(jobOf);
}

function changing(
  job: Job,
): Omit<Tables["jobs"], "project" | "id" | "ordinal" | "role" | "key" | "root" | "family" | "schedule" | "created_at"> {
  const { host, status, policy, updatedAtMs } = job;
  return {
    host,
    state: status.state,
    lane: policy.lane.name,
    worktree: job.worktree && !job.worktree.removed ? job.worktree.branch : null,
    ...jsonColumnsOf(job),
    updated_at: updatedAtMs,
  };
}

export async function hasWorktrees({ db }: Tx, project: string): Promise<boolean> {
  const jobs = db.selectFrom("jobs").select("id").where("project", "=", project).where("worktree", "is not", null);
  return (await jobs.limit(1).executeTakeFirst()) !== undefined;
}

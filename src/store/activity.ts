// Counts over a whole project, for the dashboard and the metrics.
import { type SelectQueryBuilder, sql } from "kysely";
import type { JobKey, JobState } from "../core/job.ts";
import { jobOf } from "./job-rows.ts";
import type { Tables, Tx } from "./tables.ts";

/** How many entries these projects have from `fromMs` on, and the time of the newest. Each change commits with one. */
export function entriesSince(
  { db }: Tx,
  projects: readonly string[],
  fromMs: number,
): Promise<{ count: number; newest: string | null }> {
  return db
    .selectFrom("audit_entries")
    .select([db.fn.countAll<number>().as("count"), db.fn.max<string | null>("at").as("newest")])
    .where("project", "in", ["", ...projects])
    .where("at", ">=", new Date(fromMs).toISOString())
    .executeTakeFirstOrThrow();
}

/** The jobs of these projects that are in this state, the one that changed first at the top. */
export async function keysInState(
  { db }: Tx,
  projects: readonly string[],
  state: JobState,
): Promise<(JobKey & { updatedAtMs: number })[]> {
  const rows = await db.selectFrom("jobs").select(["project", "id", "updated_at"]).where("state", "=", state).execute();
  return rows
    .filter(({ project }) => projects.includes(project))
    .map(({ project, id, updated_at }) => ({ project, id, updatedAtMs: updated_at }))
    .sort((a, b) => a.updatedAtMs - b.updatedAtMs);
}

/** Those that may have an effect of unknown outcome, or a breaker that only a person can close. */
export async function projectsInTrouble({ db }: Tx, projects: readonly string[], nowMs: number): Promise<string[]> {
  const names = ["", ...projects];
  const rows = await db
    .selectFrom("effects")
    .select("project")
    .where("project", "in", names)
    .where("state", "in", ["unknown", "running"])
    .union(
      db
        .selectFrom("breakers")
        .select("project")
        .where("project", "in", names)
        .where("job", "is", null)
        .where("escalated", "=", 1),
    )
    .union(
      db
        .selectFrom("lane_breakers")
        .select("project")
        .where("project", "in", names)
        .where("relevant_until", ">=", nowMs),
    )
    .execute();
  return rows.map(({ project }) => project).sort();
}

export async function projectsWithWorktrees({ db }: Tx, projects: readonly string[]): Promise<string[]> {
  const jobs = db.selectFrom("jobs").select("project").distinct().where("worktree", "is not", null);
  return (await jobs.where("project", "in", ["", ...projects]).execute()).map(({ project }) => project);
}

export function jobsByLane({ db }: Tx, project: string): Promise<{ lane: string; state: string; count: number }[]> {
  const jobs = db.selectFrom("jobs").select(["lane", "state", db.fn.countAll<number>().as("count")]);
  return jobs.where("project", "=", project).groupBy(["lane", "state"]).execute();
}

/** Counts the jobs submitted since `fromMs`, by the step of time of their submission. Tasks by hand are left out. */
export function countJobs(
  { db }: Tx,
  project: string,
  fromMs: number,
  stepMs: number,
): Promise<{ lane: string; state: JobState; step: number; count: number }[]> {
  // Inside a JSON string the quotes would be escaped, so no text can pose as this field, or as those below.
  const byHand = sql<boolean>`not exists (select 1 from attempts
    where attempts.project = jobs.project and job = jobs.id and number = 1 and turn like '%"cause":"by_hand"%')`;
  return submittedSince(db, project, fromMs)
    .select([
      "lane",
      sql<JobState>`state`.as("state"),
      sql<number>`(created_at - ${sql.lit(fromMs)}) / ${sql.lit(stepMs)}`.as("step"),
      db.fn.countAll<number>().as("count"),
    ])
    .where(byHand)
    .groupBy(["lane", "state", "step"])
    .execute();
}

/** One for each job, submitted since `fromMs`, that is no longer on the lane that it was sent to. */
export async function movesSince({ db }: Tx, project: string, fromMs: number): Promise<{ from: string; to: string }[]> {
  // This only spares parsing the jobs that plainly have not moved.
  const mayHaveMoved = sql<boolean>`replace(policy, '"route":[{"name":"' || lane || '"', '') = policy`;
  const rows = await submittedSince(db, project, fromMs).selectAll().where(mayHaveMoved).execute();
  return rows.map(jobOf).flatMap(({ policy: { route, lane } }) => {
    const from = route[0]?.name ?? lane.name;
    return from === lane.name ? [] : [{ from, to: lane.name }];
  });
}

/** `updated_at` has an index within the project, and is never earlier than the submission. */
function submittedSince(db: Tx["db"], project: string, fromMs: number): SelectQueryBuilder<Tables, "jobs", object> {
  const changed = db.selectFrom("jobs").where("project", "=", project).where("updated_at", ">=", fromMs);
  return changed.where(sql`created_at + 0`, ">=", fromMs);
}

export async function countVerdicts(
  { db }: Tx,
  project: string,
  fromMs: number,
  toMs: number,
): Promise<Record<"allow" | "ask" | "deny", number>> {
  const count = <Verdict extends string>(verdict: Verdict) =>
    sql<number>`count(*) filter (where event like ${sql.lit(`{"type":"call",%"verdict":"${verdict}"%`)})`.as(verdict);
  return db
    .selectFrom("audit_entries")
    .select([count("allow"), count("ask"), count("deny")])
    .where("project", "=", project)
    .where("at", ">=", new Date(fromMs).toISOString())
    .where("at", "<", new Date(toMs).toISOString())
    .executeTakeFirstOrThrow();
}

export async function totalSpend(
  { db }: Tx,
  project: string,
): Promise<{ lane: string; tokens: number; cost: number }[]> {
  const sums = [sql<number>`cast(sum(tokens) as bigint)`.as("tokens"), db.fn.sum<number>("cost").as("cost")] as const;
  return db
    .selectFrom("daily_spend")
    .select(["lane", ...sums])
    .where("project", "=", project)
    .groupBy("lane")
    .execute();
}

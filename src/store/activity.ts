// Counts over a whole project, for the dashboard and the metrics.
import { sql } from "kysely";
import type { JobState } from "../core/job.ts";
import type { Tx } from "./tables.ts";

/** An entry is dated before it commits, so it may arrive behind newer ones. */
const LATE_MS = 20_000;

/** Differs after any change of state, since each commits with an audit entry. */
export async function changeMark({ db }: Tx, project: string): Promise<string> {
  const entries = db.selectFrom("audit_entries").where("project", "=", project);
  const newest = await entries.select("at").orderBy("at", "desc").limit(1).executeTakeFirst();
  if (!newest) return "";
  const recent = entries.where("at", ">=", new Date(Date.parse(newest.at) - LATE_MS).toISOString());
  const { count } = await recent.select(db.fn.countAll<number>().as("count")).executeTakeFirstOrThrow();
  return `${newest.at} ${count}`;
}

export function jobsByLane({ db }: Tx, project: string): Promise<{ lane: string; state: string; count: number }[]> {
  const jobs = db.selectFrom("jobs").select(["lane", "state", db.fn.countAll<number>().as("count")]);
  return jobs.where("project", "=", project).groupBy(["lane", "state"]).execute();
}

/**
 * The lane of each job in that state. The `order by` makes the database use the index on state, not the index on lane.
 */
export async function lanesOfJobs({ db }: Tx, project: string, state: JobState): Promise<string[]> {
  const jobs = db.selectFrom("jobs").select("lane").where("project", "=", project).where("state", "=", state);
  return (await jobs.orderBy("ordinal").execute()).map(({ lane }) => lane);
}

/**
 * Counts ended attempts since `fromMs`, by lane and by the interval in which they began. An attempt that Belay stopped
 * counts as failed.
 */
export function countAttempts(
  { db }: Tx,
  project: string,
  fromMs: number,
  stepMs: number,
): Promise<{ lane: string; step: number; attempts: number; failed: number }[]> {
  return db
    .selectFrom("attempts")
    .select([
      "lane",
      sql<number>`(started_at - ${sql.lit(fromMs)}) / ${sql.lit(stepMs)}`.as("step"),
      db.fn.countAll<number>().as("attempts"),
      // Inside a JSON string the quotes would be escaped, so no text can pose as this field, or as those below.
      sql<number>`count(*) filter (where outcome like '%"type":"failed"%' or outcome like '%"type":"stopped"%')`.as(
        "failed",
      ),
    ])
    .where("project", "=", project)
    .where("started_at", ">=", fromMs)
    .where("outcome", "is not", null)
    .groupBy(["lane", "step"])
    .execute();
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

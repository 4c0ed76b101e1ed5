import type { SelectQueryBuilder } from "kysely";
import { sha256 } from "../core/digest.ts";
import { type LaneBreaker, relevantUntil } from "../core/lanes/breakers.ts";
import type { Tables, Tx } from "./tables.ts";

type Query = SelectQueryBuilder<Tables, "lane_breakers", { value: string }>;

/** The breakers that may turn a job away. */
export function trippedBreakers(tx: Tx, project: string, nowMs: number): Promise<LaneBreaker[]> {
  return parsed(ofProject(tx, project).where("relevant_until", ">=", nowMs));
}

export function findLaneBreakers(tx: Tx, project: string, contexts: readonly string[]): Promise<LaneBreaker[]> {
  return parsed(ofProject(tx, project).where("key", "in", contexts.map(sha256)));
}

export function allLaneBreakers(tx: Tx, project: string): Promise<LaneBreaker[]> {
  return parsed(ofProject(tx, project));
}

/** The caller holds the project's lock. */
export async function saveLaneBreaker({ db }: Tx, project: string, breaker: LaneBreaker, nowMs: number): Promise<void> {
  const changing = { relevant_until: relevantUntil(breaker), changed_at: nowMs, value: JSON.stringify(breaker) };
  await db
    .insertInto("lane_breakers")
    .values({ project, key: sha256(breaker.context), ...changing })
    .onConflict((conflict) => conflict.columns(["project", "key"]).doUpdateSet(changing))
    .execute();
}

/** Removes the breakers that have neither changed nor been able to turn a job away since `beforeMs`. */
export async function deleteStaleBreakers({ db }: Tx, project: string, beforeMs: number): Promise<void> {
  const stale = db.deleteFrom("lane_breakers").where("project", "=", project).where("changed_at", "<", beforeMs);
  await stale.where((eb) => eb("relevant_until", "is", null).or("relevant_until", "<", beforeMs)).execute();
}

function ofProject({ db }: Tx, project: string): Query {
  return db.selectFrom("lane_breakers").select("value").where("project", "=", project);
}

async function parsed(query: Query): Promise<LaneBreaker[]> {
  return (await query.execute()).map(({ value }) => JSON.parse(value));
}

import { sha256 } from "../core/digest.ts";
import type { Effect, EffectStatus } from "../core/effect.ts";
import type { Tables, Tx } from "./tables.ts";

export async function findEffects({ db }: Tx, project: string, ids: readonly string[]): Promise<Effect[]> {
  const effects = db.selectFrom("effects").select("value").where("project", "=", project);
  return parsed(await effects.where("key", "in", ids.map(sha256)).execute());
}

/** Newest first. */
export async function effectsInState(
  { db }: Tx,
  project: string,
  state: EffectStatus["state"],
  limit: number,
): Promise<Effect[]> {
  const effects = db.selectFrom("effects").select("value").where("project", "=", project).where("state", "=", state);
  return parsed(await effects.orderBy("updated_at", "desc").limit(limit).execute());
}

/** It fails if any of the action ids is taken, whatever lock the caller holds. */
export async function insertEffects({ db }: Tx, effects: readonly Effect[]): Promise<void> {
  if (effects.length > 0) await db.insertInto("effects").values(effects.map(rowOf)).execute();
}

export async function updateEffects({ db }: Tx, effects: readonly Effect[]): Promise<void> {
  if (effects.length === 0) return;
  // As an upsert, which both engines can do for many rows in one statement.
  await db
    .insertInto("effects")
    .values(effects.map(rowOf))
    .onConflict((conflict) =>
      conflict.columns(["project", "key"]).doUpdateSet(({ ref }) => ({
        state: ref("excluded.state"),
        updated_at: ref("excluded.updated_at"),
        value: ref("excluded.value"),
      })),
    )
    .execute();
}

function rowOf(effect: Effect): Tables["effects"] {
  const { project, id, status, updatedAtMs } = effect;
  return { project, key: sha256(id), state: status.state, updated_at: updatedAtMs, value: JSON.stringify(effect) };
}

function parsed(rows: readonly { value: string }[]): Effect[] {
  return rows.map(({ value }) => JSON.parse(value));
}

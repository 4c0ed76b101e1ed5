import type { Breaker } from "../core/breaker.ts";
import { sha256 } from "../core/digest.ts";
import type { Recovery } from "../core/recovery.ts";
import type { Tx } from "./tables.ts";

export interface BreakerKey {
  project: string;
  /** Any text. */
  context: string;
  /** Set for a breaker that belongs to one job, and that scripts do not see. */
  job?: string;
}

export interface StoredBreaker {
  context: string;
  breaker: Breaker;
  /** The settings that its callers have given. Later calls need not repeat them. */
  chosen: Partial<Recovery>;
  /** `chosen` laid over the project's defaults, as of the last error. */
  settings: Recovery;
  lastError: string | null;
  /** Stays until a person resets the breaker. */
  escalation: { atMs: number; file: string | null } | null;
}

/** Of fixed length, since a context may be longer than an index entry can be. */
export function breakerId({ context, job }: BreakerKey): string {
  return sha256(JSON.stringify([job, context]));
}

export async function findBreaker({ db }: Tx, key: BreakerKey): Promise<StoredBreaker | null> {
  const breakers = db.selectFrom("breakers").select("value").where("project", "=", key.project);
  const row = await breakers.where("key", "=", breakerId(key)).executeTakeFirst();
  return row ? JSON.parse(row.value) : null;
}

export async function saveBreaker({ db }: Tx, key: BreakerKey, stored: StoredBreaker): Promise<void> {
  const changing = { value: JSON.stringify(stored), escalated: Number(stored.escalation !== null) };
  await db
    .insertInto("breakers")
    .values({ project: key.project, key: breakerId(key), job: key.job ?? null, ...changing })
    .onConflict((conflict) => conflict.columns(["project", "key"]).doUpdateSet(changing))
    .execute();
}

/** The breakers that scripts share, sorted by context. */
export async function listBreakers({ db }: Tx, project: string, only?: "escalated"): Promise<StoredBreaker[]> {
  const shared = db.selectFrom("breakers").select("value").where("project", "=", project).where("job", "is", null);
  const rows = await (only ? shared.where("escalated", "=", 1) : shared).execute();
  return rows.map(({ value }): StoredBreaker => JSON.parse(value)).sort((a, b) => (a.context < b.context ? -1 : 1));
}

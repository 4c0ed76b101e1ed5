import type { JobKey } from "../core/job.ts";
import type { Tx } from "./tables.ts";

/**
 * What one hook process of an agent started by hand leaves for the next. It names the project, which saves looking that
 * up.
 */
export interface ByHandConversation {
  /** The job of its latest prompt. */
  job: JobKey;
  /** How far its usage has been read. */
  cursor: unknown;
  /** The writing calls that have not reported back. */
  writing: readonly string[];
  lastSeenMs: number;
  /** The `.env` files that were found when its latest prompt arrived, so that no call has to search for them. */
  envFiles?: { untracked: readonly string[]; tracked: readonly string[] } | undefined;
}

export async function findConversation({ db }: Tx, key: string): Promise<ByHandConversation | null> {
  const row = await db.selectFrom("sessions").select("value").where("key", "=", key).executeTakeFirst();
  return row ? JSON.parse(row.value) : null;
}

export async function saveConversation({ db }: Tx, key: string, conversation: ByHandConversation): Promise<void> {
  const value = JSON.stringify(conversation);
  await db
    .insertInto("sessions")
    .values({ key, value })
    .onConflict((conflict) => conflict.column("key").doUpdateSet({ value }))
    .execute();
}

import type { JobKey } from "../core/job.ts";
import type { Tx } from "./tables.ts";

/** What a new supervisor needs to carry on with a conversation of an agent that was started by hand. */
export interface ByHandConversation {
  /** The job of its latest prompt. */
  job: JobKey;
  /** What holds that job's snapshot operation open: the calls that may be writing, and background commands. */
  holders: readonly string[];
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

export async function deleteConversation({ db }: Tx, key: string): Promise<void> {
  await db.deleteFrom("sessions").where("key", "=", key).execute();
}

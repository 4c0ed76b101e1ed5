import type { ReplyUsage } from "../core/events.ts";
import type { JobKey } from "../core/job.ts";
import type { Tx } from "./tables.ts";

/** What the job has been charged for a model reply, so that no restart or second source charges it again. */
export async function findReply({ db }: Tx, job: JobKey, id: string): Promise<ReplyUsage | null> {
  const replies = db.selectFrom("replies").select("usage").where("project", "=", job.project).where("job", "=", job.id);
  const row = await replies.where("id", "=", JSON.stringify(id)).executeTakeFirst();
  return row ? JSON.parse(row.usage) : null;
}

export async function saveReply({ db }: Tx, job: JobKey, reply: ReplyUsage, atMs: number): Promise<void> {
  const usage = JSON.stringify(reply);
  await db
    .insertInto("replies")
    .values({ project: job.project, job: job.id, id: JSON.stringify(reply.id), usage, at: atMs })
    .onConflict((conflict) => conflict.columns(["project", "job", "id"]).doUpdateSet({ usage }))
    .execute();
}

/** Oldest first, each at its final counts and at the time when it was first charged. */
export async function listReplies({ db }: Tx, job: JobKey): Promise<{ reply: ReplyUsage; atMs: number }[]> {
  const replies = db.selectFrom("replies").where("project", "=", job.project).where("job", "=", job.id);
  const rows = await replies.select(["usage", "at"]).orderBy("at").execute();
  return rows.map(({ usage, at }) => ({ reply: JSON.parse(usage), atMs: at }));
}

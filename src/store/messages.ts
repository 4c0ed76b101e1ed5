import type { JobKey } from "../core/job.ts";
import type { Message } from "../core/messages.ts";
import type { Tables, Tx } from "./tables.ts";

/** The caller holds the job's lock, so no other message can take the same number. */
export async function insertMessage(
  tx: Tx,
  job: JobKey,
  { from, text, shown, sentAtMs }: Omit<Message, "seq" | "deliveredAtMs">,
): Promise<number> {
  const last = await messagesOf(tx, job).orderBy("seq", "desc").limit(1).executeTakeFirst();
  const seq = (last?.seq ?? 0) + 1;
  const row = {
    project: job.project,
    job: job.id,
    seq,
    sent_at: sentAtMs,
    value: JSON.stringify({ from, text, shown }),
  };
  await tx.db.insertInto("messages").values(row).execute();
  return seq;
}

/** Oldest first. */
export async function listMessages(tx: Tx, job: JobKey): Promise<Message[]> {
  return (await messagesOf(tx, job).orderBy("seq").execute()).map(messageOf);
}

/** Oldest first. */
export async function undeliveredMessages(tx: Tx, job: JobKey): Promise<Message[]> {
  return (await messagesOf(tx, job).where("delivered_at", "is", null).orderBy("seq").execute()).map(messageOf);
}

export async function markDelivered({ db }: Tx, job: JobKey, seqs: readonly number[], atMs: number): Promise<void> {
  const update = db.updateTable("messages").set({ delivered_at: atMs });
  await update.where("project", "=", job.project).where("job", "=", job.id).where("seq", "in", seqs).execute();
}

export function messageOf({ seq, sent_at, delivered_at, value }: Tables["messages"]): Message {
  const { from, text, shown } = JSON.parse(value);
  return { seq, from, text, shown, sentAtMs: sent_at, deliveredAtMs: delivered_at };
}

function messagesOf({ db }: Tx, job: JobKey) {
  return db.selectFrom("messages").selectAll().where("project", "=", job.project).where("job", "=", job.id);
}

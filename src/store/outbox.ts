import type { SelectQueryBuilder } from "kysely";
import type { JobKey, Supervisor } from "../core/job.ts";
import type { Message } from "../core/notify/message.ts";
import type { Target } from "../core/notify/receivers.ts";
import type { Tables, Tx } from "./tables.ts";

type Query = SelectQueryBuilder<Tables, "outbox", Tables["outbox"]>;

/** One notification for one receiver. It is removed once it has been delivered. */
export interface OutboxMessage extends JobKey {
  target: Target;
  message: Message;
  /** Null once it has been given up. */
  dueAtMs: number | null;
  tries: number;
  lastError: string | null;
  lease: { token: string; holder: Supervisor; expiresAtMs: number } | null;
}

/** The lock to hold while changing a stored message. Adding a message needs no lock. */
export function outboxKey(project: string): JobKey {
  return { project, id: "outbox" };
}

export async function insertMessages({ db }: Tx, messages: readonly OutboxMessage[]): Promise<void> {
  const rows = messages.map((outgoing) => {
    const { project, id, target, message } = outgoing;
    return { project, id, target: JSON.stringify(target), created_at: message.atMs, ...changing(outgoing) };
  });
  await db.insertInto("outbox").values(rows).execute();
}

export async function updateMessage({ db }: Tx, outgoing: OutboxMessage): Promise<void> {
  const { project, id } = outgoing;
  await db.updateTable("outbox").set(changing(outgoing)).where("project", "=", project).where("id", "=", id).execute();
}

export async function deleteMessage({ db }: Tx, { project, id }: JobKey): Promise<void> {
  await db.deleteFrom("outbox").where("project", "=", project).where("id", "=", id).execute();
}

export async function findMessage(tx: Tx, { project, id }: JobKey): Promise<OutboxMessage | undefined> {
  return (await messagesOf(ofProject(tx, project).where("id", "=", id)))[0];
}

/** Newest first. */
export function listMessages(tx: Tx, project: string): Promise<OutboxMessage[]> {
  return messagesOf(ofProject(tx, project).orderBy("created_at", "desc").orderBy("id"));
}

/** The receivers that have messages waiting, each with the time when its first message is due. */
export async function waitingTargets({ db }: Tx, project: string): Promise<{ target: Target; dueAtMs: number }[]> {
  const rows = await db
    .selectFrom("outbox")
    .select(({ fn }) => ["target", fn.min<number>("due_at").as("due_at")])
    .where("project", "=", project)
    .where("due_at", "is not", null)
    .groupBy("target")
    .execute();
  return rows.map((row) => ({ target: JSON.parse(row.target), dueAtMs: row.due_at }));
}

export function leasedMessages(tx: Tx, project: string, target: Target): Promise<OutboxMessage[]> {
  return messagesOf(ofTarget(tx, project, target).where("lease", "is not", null));
}

export async function oldestDue(
  tx: Tx,
  project: string,
  target: Target,
  byMs: number,
): Promise<OutboxMessage | undefined> {
  return (
    await messagesOf(ofTarget(tx, project, target).where("due_at", "<=", byMs).orderBy("created_at").limit(1))
  )[0];
}

/** Delays all of a receiver's waiting messages until at least `untilMs`. */
export async function postpone({ db }: Tx, project: string, target: Target, untilMs: number): Promise<void> {
  const messages = db.updateTable("outbox").set({ due_at: untilMs }).where("project", "=", project);
  await messages.where("target", "=", JSON.stringify(target)).where("due_at", "<", untilMs).execute();
}

/** Includes the messages that were given up. */
export async function makeAllDue({ db }: Tx, project: string, nowMs: number): Promise<void> {
  const messages = db.updateTable("outbox").set({ due_at: nowMs }).where("project", "=", project);
  await messages.where((eb) => eb("due_at", "is", null).or("due_at", ">", nowMs)).execute();
}

/** Deletes the messages that were given up, except the newest `keep`. */
export async function pruneGivenUp({ db }: Tx, project: string, keep: number): Promise<void> {
  const givenUp = db.selectFrom("outbox").select("id").where("project", "=", project).where("due_at", "is", null);
  const all = db.deleteFrom("outbox").where("project", "=", project).where("due_at", "is", null);
  await all.where("id", "not in", givenUp.orderBy("created_at", "desc").limit(keep)).execute();
}

export async function saveDetachedSender({ db }: Tx, project: string, sender: Supervisor): Promise<void> {
  const changing = { process: JSON.stringify(sender) };
  await db
    .insertInto("couriers")
    .values({ project, ...changing })
    .onConflict((conflict) => conflict.column("project").doUpdateSet(changing))
    .execute();
}

/** The detached sender that last took on the project's retries. */
export async function detachedSenderOf({ db }: Tx, project: string): Promise<Supervisor | null> {
  const row = await db.selectFrom("couriers").select("process").where("project", "=", project).executeTakeFirst();
  return row ? JSON.parse(row.process) : null;
}

function ofProject({ db }: Tx, project: string): Query {
  return db.selectFrom("outbox").selectAll().where("project", "=", project);
}

function ofTarget(tx: Tx, project: string, target: Target): Query {
  return ofProject(tx, project).where("target", "=", JSON.stringify(target));
}

function changing({
  dueAtMs,
  lease,
  message,
  tries,
  lastError,
}: OutboxMessage): Pick<Tables["outbox"], "due_at" | "lease" | "value"> {
  return {
    due_at: dueAtMs,
    lease: lease && JSON.stringify(lease),
    value: JSON.stringify({ message, tries, lastError }),
  };
}

async function messagesOf(query: Query): Promise<OutboxMessage[]> {
  return (await query.execute()).map(({ project, id, target, due_at, lease, value }) => ({
    project,
    id,
    target: JSON.parse(target),
    dueAtMs: due_at,
    lease: lease && JSON.parse(lease),
    ...JSON.parse(value),
  }));
}

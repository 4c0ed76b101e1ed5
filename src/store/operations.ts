import type { JobKey } from "../core/job.ts";
import type { Operation, OperationKind } from "../core/timeline.ts";
import type { Tables, Tx } from "./tables.ts";

/** What snapshots belong to: a job, or a snapshot that a person saved outside any job. */
export interface Owner extends JobKey {
  host: string;
  workspace: string;
}

interface SavedSnapshot extends Owner {
  atMs: number;
}

export async function listOperations({ db }: Tx, { project, id }: JobKey): Promise<Operation[]> {
  const rows = await db
    .selectFrom("operations")
    .selectAll()
    .where("project", "=", project)
    .where("owner", "=", id)
    .orderBy("seq")
    .execute();
  return rows.map(operationOf);
}

export async function lastOperation({ db }: Tx, { project, id }: JobKey): Promise<Operation | null> {
  const all = db.selectFrom("operations").selectAll().where("project", "=", project).where("owner", "=", id);
  const row = await all.orderBy("seq", "desc").limit(1).executeTakeFirst();
  return row ? operationOf(row) : null;
}

function operationOf({ seq, kind, before, after, started_at }: Tables["operations"]): Operation {
  return { seq, kind: JSON.parse(kind), before, after, startedAtMs: started_at };
}

export async function insertOperation(
  tx: Tx,
  { project, id, host, workspace }: Owner,
  operation: Omit<Operation, "seq">,
): Promise<Operation> {
  const seq = ((await lastOperation(tx, { project, id }))?.seq ?? 0) + 1;
  const { kind, before, after, startedAtMs } = operation;
  await tx.db
    .insertInto("operations")
    .values({
      project,
      owner: id,
      seq,
      host,
      workspace,
      type: kind.type,
      kind: JSON.stringify(kind),
      before,
      after,
      started_at: startedAtMs,
    })
    .execute();
  return { ...operation, seq };
}

/** An operation that changed nothing is dropped, so that the last operation is always one worth undoing. */
export async function closeOperation(
  { db }: Tx,
  { project, id }: JobKey,
  seq: number,
  { before, after }: { before: string; after: string },
  kind?: OperationKind,
): Promise<void> {
  const key = { project, owner: id, seq };
  if (before === after)
    await db
      .deleteFrom("operations")
      .where((eb) => eb.and(key))
      .execute();
  else
    await db
      .updateTable("operations")
      .set({ before, after, kind: kind && JSON.stringify(kind) })
      .where((eb) => eb.and(key))
      .execute();
}

export async function deleteOperations({ db }: Tx, { project, id }: JobKey): Promise<void> {
  await db.deleteFrom("operations").where("project", "=", project).where("owner", "=", id).execute();
}

/** Newest first. */
export async function listSavedSnapshots({ db }: Tx, project: string): Promise<SavedSnapshot[]> {
  const savedSnapshots = db
    .selectFrom("operations")
    .select(["owner", "host", "workspace", "started_at"])
    .where("project", "=", project);
  const rows = await savedSnapshots.where("type", "=", "mark").orderBy("started_at", "desc").execute();
  return rows.map(({ owner, host, workspace, started_at }) => ({
    project,
    id: owner,
    host,
    workspace,
    atMs: started_at,
  }));
}

export interface ListedOwner extends SavedSnapshot {
  /** Null for a snapshot that a person saved. */
  state: string | null;
  /** Its snapshots may be removed without anyone asking for that. */
  expires: boolean;
}

/** The owners with snapshots on this host, each with the time of its last operation. */
export async function listOwners({ db }: Tx, project: string, host: string): Promise<ListedOwner[]> {
  const expiring = JSON.stringify({ type: "start", expires: true } satisfies OperationKind);
  const rows = await db
    .selectFrom("operations")
    .leftJoin("jobs", (join) =>
      join.onRef("jobs.project", "=", "operations.project").onRef("jobs.id", "=", "operations.owner"),
    )
    .select((eb) => ["owner", "workspace", "state", eb.fn.max("started_at").as("last")])
    .select((eb) => eb.fn.min("operations.seq").filterWhere("kind", "=", expiring).as("firstExpiring"))
    .where("operations.project", "=", project)
    .where("operations.host", "=", host)
    .groupBy(["owner", "workspace", "state"])
    .execute();
  return rows.map(({ owner, workspace, state, last, firstExpiring }) => ({
    project,
    id: owner,
    host,
    workspace,
    state,
    atMs: last,
    expires: firstExpiring === 1,
  }));
}

/** Across projects, since one folder may have been known by several names. */
export async function snapshotsInUse({ db }: Tx, host: string): Promise<{ owner: string; ids: string[] }[]> {
  const rows = await db
    .selectFrom("operations")
    .select(["owner", "before", "after"])
    .where("host", "=", host)
    .execute();
  return rows.map(({ owner, before, after }) => ({ owner, ids: [before, after ?? before] }));
}

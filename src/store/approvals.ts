import type { SelectQueryBuilder } from "kysely";
import type { Approval } from "../core/approval.ts";
import type { JobKey } from "../core/job.ts";
import type { Tables, Tx } from "./tables.ts";

/** The caller holds the job's lock, here and below. */
export async function insertApproval({ db }: Tx, approval: Approval, seq: number): Promise<void> {
  const { project, id, job } = approval;
  await db
    .insertInto("approvals")
    .values({ project, id, job, seq, ...changing(approval) })
    .execute();
}

export async function updateApproval({ db }: Tx, approval: Approval): Promise<void> {
  await db
    .updateTable("approvals")
    .set(changing(approval))
    .where("project", "=", approval.project)
    .where("id", "=", approval.id)
    .execute();
}

/** Oldest first. */
export async function approvalsOfJob({ db }: Tx, { project, id }: JobKey): Promise<Approval[]> {
  return parsed(await ofProject(db, project).where("job", "=", id).orderBy("seq").execute());
}

export async function approvalsWithPrefix({ db }: Tx, project: string, prefix: string): Promise<Approval[]> {
  const all = ofProject(db, project);
  return parsed(await all.where("id", ">=", prefix.padEnd(8, "0")).where("id", "<=", prefix.padEnd(8, "f")).execute());
}

/** Oldest first. */
export async function pendingApprovals({ db }: Tx, ...projects: string[]): Promise<Approval[]> {
  const pending = db.selectFrom("approvals").select("value").where("state", "=", "pending");
  const rows = projects.length > 0 ? await pending.where("project", "in", projects).execute() : [];
  return parsed(rows).sort((a, b) => a.requestedAtMs - b.requestedAtMs);
}

/** In every project, oldest first. */
export async function approvalsWithWaiver({ db }: Tx, nowMs: number): Promise<Approval[]> {
  const rows = await db.selectFrom("approvals").select("value").where("waiver_expires_at", ">", nowMs).execute();
  return parsed(rows).sort((a, b) => a.requestedAtMs - b.requestedAtMs);
}

function ofProject(db: Tx["db"], project: string): SelectQueryBuilder<Tables, "approvals", { value: string }> {
  return db.selectFrom("approvals").select("value").where("project", "=", project);
}

function changing(approval: Approval): Pick<Tables["approvals"], "state" | "waiver_expires_at" | "value"> {
  return {
    state: approval.status.state,
    waiver_expires_at: approval.waiver && (approval.waiver.expiresAtMs ?? Number.MAX_SAFE_INTEGER),
    value: JSON.stringify(approval),
  };
}

function parsed(rows: readonly { value: string }[]): Approval[] {
  return rows.map(({ value }) => JSON.parse(value));
}

/** A person's new words may ask for the very thing that was denied, so the agent may ask again. */
export async function liftDenials(tx: Tx, key: JobKey): Promise<void> {
  for (const each of await approvalsOfJob(tx, key)) {
    if (each.status.state === "denied")
      await updateApproval(tx, { ...each, status: { ...each.status, stands: false } });
  }
}

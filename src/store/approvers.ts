import type { Approver } from "../core/approval.ts";
import type { Tx } from "./tables.ts";

// Approvers belong to the whole store, and each names the projects that they may decide on.

export async function listApprovers({ db }: Tx): Promise<Approver[]> {
  return (await db.selectFrom("approvers").select("value").orderBy("name").execute()).map(({ value }) =>
    JSON.parse(value),
  );
}

export async function approverByHash({ db }: Tx, credentialHash: string): Promise<Approver | null> {
  const row = await db
    .selectFrom("approvers")
    .select("value")
    .where("credential_hash", "=", credentialHash)
    .executeTakeFirst();
  return row ? JSON.parse(row.value) : null;
}

export async function insertApprover({ db }: Tx, approver: Approver, credentialHash: string): Promise<void> {
  await db
    .insertInto("approvers")
    .values({ name: approver.name, credential_hash: credentialHash, value: JSON.stringify(approver) })
    .execute();
}

export async function deleteApprover({ db }: Tx, name: string): Promise<void> {
  await db.deleteFrom("approvers").where("name", "=", name).execute();
}

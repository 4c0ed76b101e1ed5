import type { Tx } from "./tables.ts";

/** How a browser proved who it is. Its rights are worked out anew for each request, so that revoking takes effect. */
export type Proof =
  | { credentialHash: string }
  /**
   * The link of a server that `name` started. `alone` means that no job was running then, so no agent can have started
   * it. `project` is null for a server of all projects.
   */
  | { link: { name: string; project: string | null; alone: boolean } };

export async function insertSignIn({ db }: Tx, tokenHash: string, proof: Proof, expiresAtMs: number): Promise<void> {
  await db
    .insertInto("sign_ins")
    .values({ token_hash: tokenHash, expires_at: expiresAtMs, value: JSON.stringify(proof) })
    .execute();
}

export async function findSignIn({ db }: Tx, tokenHash: string, nowMs: number): Promise<Proof | null> {
  const live = db.selectFrom("sign_ins").select("value").where("expires_at", ">", nowMs);
  const row = await live.where("token_hash", "=", tokenHash).executeTakeFirst();
  return row ? JSON.parse(row.value) : null;
}

/** Also deletes every sign-in that has expired. */
export async function deleteSignIn({ db }: Tx, tokenHash: string, nowMs: number): Promise<void> {
  await db
    .deleteFrom("sign_ins")
    .where((eb) => eb("token_hash", "=", tokenHash).or("expires_at", "<=", nowMs))
    .execute();
}

import type { Tx } from "./tables.ts";

/** Anybody who can write to the database can add a key, so no key is trusted until a person says so. */
interface PublishedKey {
  name: string;
  pem: string;
  host: string;
}

export async function publishKey({ db }: Tx, key: PublishedKey): Promise<void> {
  await db
    .insertInto("public_keys")
    .values({ name: key.name, value: JSON.stringify(key) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function publishedKeys({ db }: Tx): Promise<PublishedKey[]> {
  return (await db.selectFrom("public_keys").select("value").orderBy("name").execute()).map(({ value }) =>
    JSON.parse(value),
  );
}

import type { Tx } from "./tables.ts";

export async function saveServerUrl({ db }: Tx, project: string, url: string): Promise<void> {
  await db
    .insertInto("servers")
    .values({ project, url })
    .onConflict((conflict) => conflict.column("project").doUpdateSet({ url }))
    .execute();
}

/** Where the project's dashboard was last served, with no slash at the end. */
export async function serverUrl({ db }: Tx, project: string): Promise<string | null> {
  return (await db.selectFrom("servers").select("url").where("project", "=", project).executeTakeFirst())?.url ?? null;
}

import type { Tx } from "./tables.ts";

export async function saveServerUrl({ db }: Tx, project: string, url: string): Promise<void> {
  await db
    .insertInto("servers")
    .values({ project, url })
    .onConflict((conflict) => conflict.column("project").doUpdateSet({ url }))
    .execute();
}

/** Stands for every project that has no address of its own. */
export const EVERY_PROJECT = "";

/** Where the project's dashboard was last served, with no slash at the end. */
export async function serverUrl({ db }: Tx, project: string): Promise<string | null> {
  const rows = await db.selectFrom("servers").selectAll().where("project", "in", [project, EVERY_PROJECT]).execute();
  return (rows.find((row) => row.project === project) ?? rows[0])?.url ?? null;
}

import { sql } from "kysely";
import { jobOf } from "./job-rows.ts";
import type { Tx } from "./tables.ts";

const TABLES = ["jobs", "effects", "breakers", "schedules"];
const RECENT_JOBS = 20;

/** In no order. It steps from one name to the next in each table's key, and so reads one row for each project. */
export async function projectNames({ db }: Tx): Promise<string[]> {
  const steps = TABLES.map((table) => {
    const [from, names] = [sql.table(table), sql.table(`in_${table}`)];
    return sql`${names} (name) as (
      select min(project) from ${from}
      union all select (select min(project) from ${from} where project > name) from ${names} where name is not null)`;
  });
  const all = TABLES.map((table) => sql`select name from ${sql.table(`in_${table}`)}`);
  const query = sql<{ name: string | null }>`with recursive ${sql.join(steps)} ${sql.join(all, sql` union `)}`;
  return (await query.execute(db)).rows.flatMap(({ name }) => name ?? []);
}

export async function projectsWithQueue({ db }: Tx): Promise<string[]> {
  const rows = await db.selectFrom("jobs").select("project").distinct().where("state", "=", "queued").execute();
  return rows.map(({ project }) => project);
}

/** The folders from which this host's latest jobs took their settings, the newest first. */
export async function recentRoots({ db }: Tx, project: string, host: string): Promise<string[]> {
  const own = db.selectFrom("jobs").selectAll().where("project", "=", project).where("host", "=", host);
  const rows = await own.orderBy("ordinal", "desc").limit(RECENT_JOBS).execute();
  return [...new Set(rows.map((row) => jobOf(row).policy.source.root))];
}

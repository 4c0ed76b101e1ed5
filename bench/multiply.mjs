import { DatabaseSync } from "@photostructure/sqlite";

const DAY_MS = 86_400_000;
/** The column that names the job, in each table that has rows for one. */
const TABLES = {
  jobs: "id",
  attempts: "job",
  guard_states: "job",
  operations: "owner",
  audit_entries: "chain",
  audit_heads: "chain",
};

/** Gives a store a past: copies of all the rows of each real job in it, a minute apart until yesterday. It counts the entries. */
export function multiplyJob(file, copies) {
  const db = new DatabaseSync(file);
  for (const { id } of db.prepare("select id from jobs").all()) copyJob(db, id, copies);
  const { entries } = db.prepare("select count(*) as entries from audit_entries").get();
  db.close();
  return entries;
}

function copyJob(db, id, copies) {
  const earlier = (column) => `${column} - ${DAY_MS} - n * 60000`;
  for (const [table, owner] of Object.entries(TABLES)) {
    const changed = {
      // An odd factor spreads the ids, as random ones are, and never gives one twice.
      [owner]: `printf('%08x', (0x${id} + n * 2654435761) % 4294967296)`,
      ...(table === "attempts" && { started_at: earlier("started_at") }),
      ...(table === "audit_entries" && { at: "strftime('%Y-%m-%dT%H:%M:%fZ', at, '-1 day', -n || ' minutes')" }),
      ...(table === "jobs" && {
        ordinal: "-n",
        key: "printf('%064x', n)",
        created_at: earlier("created_at"),
        updated_at: earlier("updated_at"),
      }),
    };
    const columns = db.prepare(`select name from pragma_table_info('${table}')`).all();
    db.exec(`with recursive copy(n) as (select 1 union all select n + 1 from copy where n < ${copies})
      insert into ${table} select ${columns.map(({ name }) => changed[name] ?? `"${name}"`).join(", ")}
      from copy, ${table} where ${owner} = '${id}'`);
  }
}

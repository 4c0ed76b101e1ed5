import type { AuditEntry } from "../core/audit/chain.ts";
import type { Fact } from "../core/audit/entries.ts";
import type { Attempt, Job } from "../core/job.ts";
import type { Spend } from "../core/spend.ts";
import { partsOfJobs } from "./job-parts.ts";
import { jobOf } from "./job-rows.ts";
import type { Tx } from "./tables.ts";

const PAGE_JOBS = 500;

type HistoryEvent = Pick<AuditEntry, "chain" | "at" | "event">;

export interface JobWithHistory {
  job: Job;
  attempts: Attempt[];
  events: HistoryEvent[];
  spend: Spend;
}

/** Every job of a project, oldest first, with its audit entries of these types. */
export async function* jobsWithHistory(
  tx: Tx,
  project: string,
  types: readonly Fact["type"][],
): AsyncGenerator<JobWithHistory> {
  const { db } = tx;
  const jobs = db.selectFrom("jobs").selectAll().where("project", "=", project);
  for (let after = -1; ; ) {
    const rows = await jobs.where("ordinal", ">", after).orderBy("ordinal").limit(PAGE_JOBS).execute();
    const last = rows.at(-1);
    if (!last) return;
    const ids = rows.map(({ id }) => id);
    const partsOf = await partsOfJobs(tx, project, ids);
    const happened = await eventsOfJob(tx, project, ids, types);
    for (const row of rows) {
      const { attempts, spend } = partsOf(row.id);
      yield { job: jobOf(row), attempts, spend, events: happened.filter(({ chain }) => chain === row.id) };
    }
    after = last.ordinal;
  }
}

export async function countJobs({ db }: Tx, project: string): Promise<number> {
  const counted = db.selectFrom("jobs").select((eb) => eb.fn.countAll().as("count"));
  return Number((await counted.where("project", "=", project).executeTakeFirstOrThrow()).count);
}

/**
 * The audit events of these types, chain by chain, oldest first. The text match avoids parsing the many other entries.
 */
export async function eventsOfJob(
  { db }: Tx,
  project: string,
  chains: readonly string[],
  types: readonly Fact["type"][],
): Promise<HistoryEvent[]> {
  const rows = await db
    .selectFrom("audit_entries")
    .select(["chain", "at", "event"])
    .where("project", "=", project)
    .where("chain", "in", chains)
    .where((eb) => eb.or(types.map((type) => eb("event", "like", `%"type":"${type}"%`))))
    .orderBy("chain")
    .orderBy("seq")
    .execute();
  const parsed = rows.map((row): HistoryEvent => ({ ...row, event: JSON.parse(row.event) }));
  return parsed.filter(({ event }) => types.includes(event.type));
}

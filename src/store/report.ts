import { PROJECT_CHAIN } from "../core/audit/chain.ts";
import type { Fact } from "../core/audit/entries.ts";
import type { Job } from "../core/job.ts";
import { parseObject } from "../core/json.ts";
import { type JobParts, partsOfJobs } from "./job-parts.ts";
import { jobOf } from "./job-rows.ts";
import type { Tx } from "./tables.ts";

const PAGE_ROWS = 100;

export type Refused = Extract<Fact, { type: "job.refused" }>;

export interface JobHistory extends JobParts {
  job: Job;
  ordinal: number;
  refusals: Refused[];
}

export interface ProjectEvent {
  atMs: number;
  event: Extract<Fact, { type: "breaker" | "schedule.tick" }>;
}

/** In no useful order. It scans by `updated_at`, which has an index and is never earlier than the submission. */
export async function* jobsSubmittedSince(tx: Tx, project: string, sinceMs: number): AsyncGenerator<JobHistory> {
  const jobs = tx.db.selectFrom("jobs").selectAll().where("project", "=", project);
  for (let after = { updated_at: sinceMs, id: "" }; ; ) {
    const { updated_at: changedMs, id } = after;
    const rows = await jobs
      .where("updated_at", ">=", changedMs)
      .where((eb) => eb("updated_at", ">", changedMs).or("id", ">", id))
      .orderBy("updated_at")
      .orderBy("id")
      .limit(PAGE_ROWS)
      .execute();
    const wanted = rows.filter((row) => row.created_at >= sinceMs);
    const partsOf = await partsOfJobs(
      tx,
      project,
      wanted.map((row) => row.id),
    );
    const histories = wanted.map(
      (row): JobHistory => ({ job: jobOf(row), ordinal: row.ordinal, ...partsOf(row.id), refusals: [] }),
    );
    for (const { chain, event } of histories.length > 0 ? await refusalsOf(tx, project, histories) : []) {
      const refused = parseObject(event);
      if (refused) histories.find(({ job }) => job.id === chain)?.refusals.push(refused as Refused);
    }
    yield* histories;
    const last = rows.at(-1);
    if (!last || rows.length < PAGE_ROWS) return;
    after = last;
  }
}

/**
 * The `job.refused` entries of these jobs. They have no index, so only jobs that may have any are searched. A job is
 * refused only while queued, so a job that started with its second entry and was never queued again has none.
 */
async function refusalsOf(
  { db }: Tx,
  project: string,
  page: readonly JobHistory[],
): Promise<{ chain: string; event: string }[]> {
  const entries = db.selectFrom("audit_entries").where("project", "=", project);
  const ids = (some: readonly JobHistory[]): string[] => some.map(({ job }) => job.id);
  const seconds = entries.select("chain").where("chain", "in", ids(page)).where("seq", "=", 2);
  const promptStarts = await seconds.where("event", "like", `${opening("attempt.started")}%`).execute();
  const startedAtOnce = new Set(promptStarts.map(({ chain }) => chain));
  const suspects = page.filter(
    ({ job, attempts }) =>
      !startedAtOnce.has(job.id) || attempts.length > 1 || ["queued", "cancelled"].includes(job.status.state),
  );
  if (suspects.length === 0) return [];
  const searched = entries.select(["chain", "event"]).where("chain", "in", ids(suspects));
  return searched.where("event", "like", `${opening("job.refused")}%`).execute();
}

/** Oldest first. The project's chain is read from its end, until a whole page is too old: hosts' clocks may differ. */
export async function projectEventsSince({ db }: Tx, project: string, sinceMs: number): Promise<ProjectEvent[]> {
  const entries = db.selectFrom("audit_entries").select(["seq", "at", "event"]).where("project", "=", project);
  const chain = entries.where("chain", "=", PROJECT_CHAIN).orderBy("seq", "desc").limit(PAGE_ROWS);
  const events: ProjectEvent[] = [];
  for (let page = chain; ; ) {
    const rows = await page.execute();
    const recent = rows.filter(({ at }) => Date.parse(at) >= sinceMs);
    for (const row of recent) {
      const event = parseObject(row.event) as Fact | null;
      if (event?.type === "breaker" || event?.type === "schedule.tick")
        events.push({ atMs: Date.parse(row.at), event });
    }
    const last = rows.at(-1);
    if (!last || recent.length === 0) return events.reverse();
    page = chain.where("seq", "<", last.seq);
  }
}

/** How a stored entry of that type begins. */
function opening(type: Fact["type"]): string {
  return `{"type":"${type}"`;
}

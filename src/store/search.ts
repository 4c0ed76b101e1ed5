// Pages of jobs and entries, newest first. Each call reads a bounded number of rows, however large the store.

import { sql } from "kysely";
import type { AuditEntry } from "../core/audit/chain.ts";
import type { Job, JobKey, JobState } from "../core/job.ts";
import { withoutUnset } from "../core/json.ts";
import { entryOf } from "./audit.ts";
import { jobOf } from "./job-rows.ts";
import type { Tables, Tx } from "./tables.ts";

const SCAN_ROWS = 500;
const MAX_ROWS = 5000;

export interface Page<Item, Cursor> {
  items: Item[];
  /** Null once the oldest row has been read. */
  next: Cursor | null;
}

interface JobSearch {
  state?: JobState | undefined;
  lane?: string | undefined;
  role?: string | undefined;
  /** Words of the title or the task, in any order, or the start of the id. */
  text?: string | undefined;
  /** The lane that it was sent to at first. */
  from?: string | undefined;
  sinceMs?: number | undefined;
  /** The `next` of the page before. */
  before?: string | undefined;
  limit: number;
}

type JobRow = Tables["jobs"];

/** One project's jobs are in the order of its queue. Those of several go by the clock, since they share no other order. */
export async function searchJobs(
  { db }: Tx,
  projects: readonly string[],
  search: JobSearch,
): Promise<Page<Job, string>> {
  const { text, before, limit, state, lane, role, sinceMs } = search;
  const [project, another] = projects;
  if (project === undefined) return { items: [], next: null };
  const matches = (row: JobRow): boolean => projects.includes(row.project) && isWanted(row, search);
  // A whole id is looked up, since its job may be too old for a search to reach soon.
  const id = /^[0-9a-f]{8}$/i.test(text ?? "") ? text?.toLowerCase() : undefined;
  const jobs = db.selectFrom("jobs").selectAll();
  const named = id ? await jobs.where("project", "in", projects).where("id", "=", id).execute() : [];
  if (named.length > 0) return { items: named.filter(matches).map(jobOf), next: null };

  const cursorOf = (row: JobRow): string => (another ? `${row.created_at}-${row.id}` : String(row.ordinal));
  async function read(last: JobRow | undefined, count: number): Promise<JobRow[]> {
    const [position = Number.MAX_SAFE_INTEGER, lastId = ""] = (last ? cursorOf(last) : before)?.split(/(?<=.)-/) ?? [];
    const older = another
      ? jobs
          .where((eb) => eb.and(withoutUnset({ state })))
          .where((eb) => eb(eb.refTuple("created_at", "id"), "<", eb.tuple(Number(position), lastId)))
          .orderBy("created_at", "desc")
          .orderBy("id", "desc")
      : jobs
          .where((eb) => eb.and({ project, ...withoutUnset({ state, lane, role }) }))
          .where("ordinal", "<", Number(position))
          .orderBy("ordinal", "desc");
    return (await older.limit(count).execute()).filter((row) => row.created_at >= (sinceMs ?? 0));
  }
  const { items, next } = await scan(read, matches, limit);
  return { items: items.map(jobOf), next: next && cursorOf(next) };
}

function isWanted(row: JobRow, { state, lane, role, from, text }: JobSearch): boolean {
  if ((state ?? row.state) !== row.state || (lane ?? row.lane) !== row.lane || (role ?? row.role) !== row.role)
    return false;
  if (from !== undefined && jobOf(row).policy.route[0]?.name !== from) return false;
  if (text === undefined || row.id.startsWith(text.toLowerCase())) return true;
  const { title, prompt } = JSON.parse(row.task);
  const searched = `${title}\n${prompt}`.toLowerCase();
  return text
    .toLowerCase()
    .split(/\s+/)
    .every((word) => searched.includes(word));
}

type EntryPosition = Pick<AuditEntry, "at" | "chain" | "seq">;

interface EntrySearch {
  chain?: string | undefined;
  /** `title` is that of the entry's job. */
  matches(entry: AuditEntry, title: string | undefined): boolean;
  before?: EntryPosition | undefined;
  limit: number;
}

export async function searchEntries(
  { db }: Tx,
  project: string,
  { chain, matches, before, limit }: EntrySearch,
): Promise<Page<AuditEntry, EntryPosition> & { titles: Record<string, string> }> {
  const titles: Record<string, string> = {};
  const all = db.selectFrom("audit_entries").selectAll().where("project", "=", project);
  const { items, next } = await scan<Tables["audit_entries"]>(
    async (last, count) => {
      const from = last ?? before ?? { at: "9999", chain: "", seq: 2 ** 31 - 1 };
      const older =
        chain === undefined
          ? all
              .where((eb) => eb(eb.refTuple("at", "chain", "seq"), "<", eb.tuple(from.at, from.chain, from.seq)))
              .orderBy("at", "desc")
              .orderBy("chain", "desc")
          : all.where("chain", "=", chain).where("seq", "<", from.seq);
      const rows = await older.orderBy("seq", "desc").limit(count).execute();
      Object.assign(
        titles,
        await titlesOf(
          { db },
          project,
          rows.map((row) => row.chain),
        ),
      );
      return rows;
    },
    (row) => matches(entryOf(row), titles[row.chain]),
    limit,
  );
  const shown = items.flatMap((row) => (titles[row.chain] === undefined ? [] : [[row.chain, titles[row.chain]]]));
  return { items: items.map(entryOf), next, titles: Object.fromEntries(shown) };
}

/** The entries of a chain up to that time, oldest first. */
export async function entriesUpTo(
  { db }: Tx,
  { project, id }: JobKey,
  at: string,
  limit: number,
): Promise<AuditEntry[]> {
  const chain = db.selectFrom("audit_entries").selectAll().where("project", "=", project).where("chain", "=", id);
  // Comparing an expression keeps the database from using the index on time, which covers the whole project.
  const rows = await chain.where(sql`at || ''`, "<=", at).orderBy("seq", "desc").limit(limit).execute();
  return rows.reverse().map(entryOf);
}

/** The first read is small, since most lists have no filter that the database does not apply itself. */
async function scan<Row>(
  read: (last: Row | undefined, rows: number) => Promise<Row[]>,
  matches: (row: Row) => boolean,
  limit: number,
): Promise<Page<Row, Row>> {
  const items: Row[] = [];
  let last: Row | undefined;
  for (let left = MAX_ROWS, size = limit + 1; left > 0; size = Math.min(left, SCAN_ROWS)) {
    const rows = await read(last, size);
    items.push(...rows.filter(matches));
    if (items.length > limit) return { items: items.slice(0, limit), next: items[limit - 1] ?? null };
    if (rows.length < size) return { items, next: null };
    last = rows.at(-1);
    left -= size;
  }
  return { items, next: last ?? null };
}

/** The titles of those of these chains that are jobs. */
export async function titlesOf(
  { db }: Pick<Tx, "db">,
  project: string,
  chains: readonly string[],
): Promise<Record<string, string>> {
  const jobs = db.selectFrom("jobs").select(["id", "task"]).where("project", "=", project);
  const rows = await jobs.where("id", "in", ["", ...new Set(chains)]).execute();
  return Object.fromEntries(rows.map(({ id, task }) => [id, JSON.parse(task).title]));
}

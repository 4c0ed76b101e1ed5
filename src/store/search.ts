// Pages of jobs and entries, newest first. Each call reads a bounded number of rows, however large the store.

import { sql } from "kysely";
import type { AuditEntry } from "../core/audit/chain.ts";
import type { Job, JobKey, JobState } from "../core/job.ts";
import { withoutUnset } from "../core/json.ts";
import { entryOf } from "./audit.ts";
import { jobOf } from "./job-rows.ts";
import type { Tables, Tx } from "./tables.ts";

const SCAN_ROWS = 500;
const MAX_SCANS = 10;

export interface Page<Item, Cursor> {
  items: Item[];
  /** Null once the oldest row has been read. */
  next: Cursor | null;
}

interface JobSearch {
  state?: JobState | undefined;
  lane?: string | undefined;
  role?: string | undefined;
  /** A part of the title, or the start of the id. */
  text?: string | undefined;
  before?: number | undefined;
  limit: number;
}

export async function searchJobs(
  { db }: Tx,
  project: string,
  { text, before, limit, state, lane, role }: JobSearch,
): Promise<Page<Job, number>> {
  const all = db.selectFrom("jobs").where((eb) => eb.and({ project, ...withoutUnset({ state, lane, role }) }));
  const wanted = text?.toLowerCase() ?? "";
  // A whole id is looked up, since its job may be too old for a search to reach soon.
  const named = /^[0-9a-f]{8}$/.test(wanted) ? await all.selectAll().where("id", "=", wanted).execute() : [];
  if (named.length > 0) return { items: named.map(jobOf), next: null };
  const { items, next } = await scan<Pick<Tables["jobs"], "id" | "ordinal" | "task">>(
    (last, rows) =>
      all
        .select(["id", "ordinal", "task"])
        .where("ordinal", "<", last?.ordinal ?? before ?? Number.MAX_SAFE_INTEGER)
        .orderBy("ordinal", "desc")
        .limit(rows)
        .execute(),
    text === undefined
      ? null
      : ({ id, task }) => id.startsWith(wanted) || JSON.parse(task).title.toLowerCase().includes(wanted),
    limit,
  );
  const rows =
    items.length === 0
      ? []
      : await db
          .selectFrom("jobs")
          .selectAll()
          .where("project", "=", project)
          .where(
            "id",
            "in",
            items.map(({ id }) => id),
          )
          .execute();
  return { items: rows.sort((a, b) => b.ordinal - a.ordinal).map(jobOf), next: next?.ordinal ?? null };
}

type EntryPosition = Pick<AuditEntry, "at" | "chain" | "seq">;

interface EntrySearch {
  chain?: string | undefined;
  /** The start of the event's type. */
  type?: string | undefined;
  text?: string | undefined;
  before?: EntryPosition | undefined;
  limit: number;
}

export async function searchEntries(
  { db }: Tx,
  project: string,
  { chain, type, text, before, limit }: EntrySearch,
): Promise<Page<AuditEntry, EntryPosition>> {
  const all = db.selectFrom("audit_entries").selectAll().where("project", "=", project);
  // Events are searched as they are stored, so the text may be a piece of their JSON, or a piece of a string in it.
  const wanted = (text ?? "").toLowerCase();
  const spellings = [...new Set([wanted, JSON.stringify(wanted).slice(1, -1)])];
  const { items, next } = await scan<Tables["audit_entries"]>(
    (last, rows) => {
      const from = last ?? before ?? { at: "9999", chain: "", seq: 2 ** 31 - 1 };
      const older =
        chain === undefined
          ? all
              .where((eb) => eb(eb.refTuple("at", "chain", "seq"), "<", eb.tuple(from.at, from.chain, from.seq)))
              .orderBy("at", "desc")
              .orderBy("chain", "desc")
          : all.where("chain", "=", chain).where("seq", "<", from.seq);
      return older.orderBy("seq", "desc").limit(rows).execute();
    },
    type === undefined && text === undefined
      ? null
      : (row) =>
          spellings.some((each) => row.event.toLowerCase().includes(each)) &&
          String(entryOf(row).event.type).startsWith(type ?? ""),
    limit,
  );
  return { items: items.map(entryOf), next };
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

async function scan<Row>(
  read: (last: Row | undefined, rows: number) => Promise<Row[]>,
  matches: ((row: Row) => boolean) | null,
  limit: number,
): Promise<Page<Row, Row>> {
  const size = matches ? SCAN_ROWS : limit + 1;
  const items: Row[] = [];
  let last: Row | undefined;
  for (let scans = 0; scans < MAX_SCANS; scans++) {
    const rows = await read(last, size);
    items.push(...(matches ? rows.filter(matches) : rows));
    if (items.length > limit) return { items: items.slice(0, limit), next: items[limit - 1] ?? null };
    if (rows.length < size) return { items, next: null };
    last = rows.at(-1);
  }
  return { items, next: last ?? null };
}

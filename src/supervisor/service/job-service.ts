import type { Config } from "../../config/load.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import type { Amounts } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import { type Job, type JobKey, OPEN_STATES } from "../../core/job.ts";
import { readEntries } from "../../store/audit.ts";
import { jobsActiveSince, listJobs } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { requireJob, resolveJob, treeOf } from "../find-job.ts";
import { type JobRecord, readRecord, recordOf, recordsOf } from "../jobs/record.ts";
import type { JobRequest, Origin } from "../jobs/request.ts";
import type { Runtime } from "../runtime.ts";
import type { Diff } from "../workspace/diff.ts";
import { snapshotOwnerOf } from "../workspace/timeline.ts";

export interface Listing {
  limit: number;
  /** Only the jobs that changed within this time, and those that have not ended. */
  sinceMs?: number | undefined;
}

/** What a person can ask about jobs, and a job about its children. A `name` is an id, a prefix of an id, or `last`. */
export interface JobService {
  submit(request: JobRequest): Promise<{ record: JobRecord; isNew: boolean; notes: string[] }>;
  show(name: string): Promise<JobRecord>;
  /** `show` for a job that the caller will wait for. It refuses the caller's own job. */
  peek(name: string): Promise<JobRecord>;
  /** `show`, after bringing the job's files up to date. */
  collect(name: string): Promise<JobRecord>;
  /** Newest first. */
  list(listing: Listing): Promise<JobRecord[]>;
  /** The next of the job's entries after `seq`. */
  log(page: { name: string; seq: number }): Promise<{ entries: AuditEntry[]; record: JobRecord }>;
  diff(name: string): Promise<Diff>;
  cancel(name: string): Promise<JobRecord>;
  /** `note` says when the job will get the message. `extra` is more budget for a follow-up. */
  tell(message: { name: string; text: string; extra?: Amounts }): Promise<{ record: JobRecord; note: string }>;
}

interface JobServiceScope {
  project: string;
  /** Read only for a submission, so that jobs can be watched and cancelled while the settings are broken. */
  config(): Promise<Config>;
  /** Set inside a job. That job sees itself and its descendants, and may control only the descendants. */
  parent?: Origin["parent"];
  trouble(text: string): void;
}

export const LOG_PAGE = 500;

export function openJobService(rt: Runtime, scope: JobServiceScope): JobService {
  const { project, parent } = scope;
  const find = (name: string): Promise<JobKey> =>
    parent ? resolveWithin(rt, parent.job, name) : resolveJob(rt, project, name);
  async function findOther(name: string): Promise<JobKey> {
    const key = await find(name);
    if (key.id !== parent?.job.id) return key;
    throw new BelayError("refused", `Job ${key.id} is this job. Name one of its children.`);
  }
  const publish = async (key: JobKey): Promise<JobRecord> =>
    (await import("../jobs/views.ts")).publishViews(rt, key, scope);

  async function findListed(tx: Tx, { limit, sinceMs }: Listing): Promise<Job[]> {
    if (parent) return (await treeOf(tx, parent.job)).reverse();
    if (sinceMs === undefined) return listJobs(tx, project, limit);
    return (await jobsActiveSince(tx, project, rt.clock.nowMs() - sinceMs, OPEN_STATES)).reverse();
  }
  return {
    async submit(request) {
      const after = request.after === undefined ? undefined : (await findOther(request.after)).id;
      const origin = { project, parent, config: await scope.config() };
      const { job, ...submitted } = await (await import("../jobs/request.ts")).submitRequest(rt, origin, {
        ...request,
        after,
      });
      return { ...submitted, record: await publish(job) };
    },
    show: async (name) => readRecord(rt, await find(name)),
    peek: async (name) => readRecord(rt, await findOther(name)),
    collect: async (name) => publish(await find(name)),
    list: (listing) =>
      rt.store.read(async (tx) => {
        const jobs = await findListed(tx, listing);
        return recordsOf(rt, tx, jobs.slice(0, listing.limit));
      }),
    async log({ name, seq }) {
      const key = await find(name);
      return rt.store.read(async (tx) => {
        const entries: AuditEntry[] = [];
        for await (const entry of readEntries(tx, project, { chain: key.id, seq }))
          if (entries.push(entry) === LOG_PAGE) break;
        return { entries, record: await recordOf(rt, tx, await requireJob(tx, key)) };
      });
    },
    async diff(name) {
      const key = await find(name);
      return (await import("../workspace/diff.ts")).diffOf(
        rt,
        snapshotOwnerOf(await rt.store.read((tx) => requireJob(tx, key))),
      );
    },
    cancel: async (name) => (await import("../jobs/cancel.ts")).cancelJob(rt, await findOther(name), scope),
    async tell({ name, ...message }) {
      const key = await findOther(name);
      const { note } = await (await import("../jobs/tell.ts")).tellJob(rt, key, { ...message, lead: parent?.job });
      return { note, record: await publish(key) };
    },
  };
}

async function resolveWithin(rt: Runtime, parent: Job, name: string): Promise<JobKey> {
  const tree = await rt.store.read((tx) => treeOf(tx, parent));
  const [found, another] =
    name === "last"
      ? [tree.findLast(({ ancestors }) => ancestors[0] === parent.id) ?? parent]
      : tree.filter(({ id }) => name !== "" && id.startsWith(name.toLowerCase()));
  if (found && !another) return found;
  throw new BelayError(
    "refused",
    `Inside a job, name that job (${parent.id}) or one of its children, by an id from \`belay status\`.`,
  );
}

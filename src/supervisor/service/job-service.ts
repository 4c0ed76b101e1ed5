import type { Config } from "../../config/load.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import type { BranchOverview } from "../../core/branch-overview.ts";
import type { Amounts } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import { hasEnded, type Job, type JobKey, OPEN_STATES } from "../../core/job.ts";
import type { LandingResult } from "../../core/landing.ts";
import { readEntries } from "../../store/audit.ts";
import { hasWorktrees, jobsActiveSince, keysWithPrefix, listJobs } from "../../store/jobs.ts";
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
  /** Of each key that begins with `prefix`, the rest. */
  keys(prefix: string): Promise<string[]>;
  /** The next of the job's entries after `seq`. */
  log(page: { name: string; seq: number }): Promise<{ entries: AuditEntry[]; record: JobRecord }>;
  diff(name: string): Promise<Diff>;
  cancel(name: string): Promise<JobRecord>;
  /** `note` says when the job will get the message. `extra` is more budget for a follow-up. */
  tell(message: { name: string; text: string; extra?: Amounts }): Promise<{ record: JobRecord; note: string }>;
  /** The finished jobs whose branches have not landed. */
  branches(request: { into?: string | undefined }): Promise<BranchOverview[]>;
  /** Without `names`, it lands them all. A follow-up for `resolve` is left to whoever runs the queue. */
  land(request: {
    names: readonly string[] | null;
    into?: string | undefined;
    squash: boolean;
    resolve: boolean;
  }): Promise<LandingResult[]>;
}

interface JobServiceScope {
  project: string;
  /** Read only for a submission, so that jobs can be watched and cancelled while the settings are broken. */
  config(): Promise<Config>;
  /** Set inside a job. That job sees itself and its descendants, and may control only the descendants. */
  parent?: Origin["parent"];
  /** Calls off a landing. */
  signal?: AbortSignal | undefined;
  trouble(text: string): void;
}

export const LOG_PAGE = 500;
export const POLL_MS = 200;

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
  /** A person may have merged or deleted a branch since Belay last looked. */
  async function lookAtBranches(id?: string): Promise<void> {
    if (parent) return;
    const hasBranches = await rt.store.read(async (tx) =>
      id ? (await requireJob(tx, { project, id })).worktree?.commit : hasWorktrees(tx, project),
    );
    if (hasBranches) await (await import("../workspace/branch-state.ts")).noteBranchesByHand(rt, project, id);
  }

  return {
    async submit(request) {
      const after = await Promise.all((request.after ?? []).map(async (name) => (await findOther(name)).id));
      const origin = { project, parent, config: await scope.config() };
      const { job, ...submitted } = await (await import("../jobs/request.ts")).submitRequest(rt, origin, {
        ...request,
        after,
      });
      return { ...submitted, record: await publish(job) };
    },
    async show(name) {
      const key = await find(name);
      await lookAtBranches(key.id);
      return readRecord(rt, key);
    },
    peek: async (name) => readRecord(rt, await findOther(name)),
    collect: async (name) => publish(await find(name)),
    async list(listing) {
      await lookAtBranches();
      return rt.store.read(async (tx) => {
        const jobs = await findListed(tx, listing);
        return recordsOf(rt, tx, jobs.slice(0, listing.limit));
      });
    },
    async keys(prefix) {
      const whole = parent ? `${parent.job.id}/${prefix}` : prefix;
      const keys = await rt.store.read((tx) => keysWithPrefix(tx, project, whole));
      return keys.map((key) => key.slice(whole.length));
    },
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
      const owner = snapshotOwnerOf(await rt.store.read((tx) => requireJob(tx, key)));
      return (await import("../landing/diff.ts")).currentDiffOf(rt, owner, {}, parent?.job);
    },
    cancel: async (name) => (await import("../jobs/cancel.ts")).cancelJob(rt, await findOther(name), scope),
    branches: async ({ into }) =>
      (await import("../landing/overview.ts")).listBranches(rt, project, { into, lead: parent?.job }),
    async land({ names, resolve, ...request }) {
      const { signal = new AbortController().signal } = scope;
      const keys = names && (await Promise.all(names.map(findOther)));
      const context = { rt, project, config: await scope.config(), signal, say: () => {} };
      const followUp = resolve ? { run: (key: JobKey) => untilSettled(rt, key, signal) } : undefined;
      return (await import("../landing/land.ts")).landJobs(context, { ...request, keys, followUp, lead: parent?.job });
    },
    async tell({ name, ...message }) {
      const key = await findOther(name);
      const { note } = await (await import("../jobs/tell.ts")).tellJob(rt, key, { ...message, lead: parent?.job });
      return { note, record: await publish(key) };
    },
  };
}

/** Waits for a job that another process, or this one's worker, runs. */
export async function untilSettled(rt: Runtime, key: JobKey, signal: AbortSignal): Promise<void> {
  const isBusy = ({ state, needs_person }: JobRecord): boolean => !hasEnded(state) && !needs_person;
  while (!signal.aborted && isBusy(await readRecord(rt, key))) await rt.clock.sleep(POLL_MS, signal);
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

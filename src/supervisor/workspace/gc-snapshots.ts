import type { Project } from "../../config/project.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { messageOf } from "../../core/errors.ts";
import { hasEnded } from "../../core/job.ts";
import type { SnapshotSettings } from "../../core/policy.ts";
import type { Keep, Snapshots } from "../../host/snapshots/index.ts";
import { expireDiscarded } from "../../host/worktrees/discard.ts";
import { isLanded } from "../../host/worktrees/landed.ts";
import { oldestOpenAttemptMs } from "../../store/attempts.ts";
import { findJob } from "../../store/jobs.ts";
import { deleteStaleBreakers } from "../../store/lane-breakers.ts";
import { deleteOperations, listOwners, type Owner, snapshotsInUse } from "../../store/operations.ts";
import { writeAudit } from "../audit/write.ts";
import { CurrentConfig } from "../config.ts";
import type { Runtime } from "../runtime.ts";

/** Each distinct failure text creates a breaker, so old breakers are removed. */
const BREAKER_KEEP_MS = 30 * 86_400_000;
/** Long enough for whoever took a snapshot to have recorded it. */
const RECORDING_MS = 60_000;
/** Files are dated by a coarser clock. */
const CLOCK_TICK_MS = 100;

interface Collected {
  /** The jobs and saved snapshots that can no longer be rolled back. */
  removed: string[];
  freed_bytes: number;
}

/** Removes old snapshots, both those of ended jobs and those that a person saved. Jobs and their audit trail stay. */
export async function collect(
  rt: Runtime,
  { name: project, root }: Project,
  settings: SnapshotSettings,
  ageMs: number,
  dryRun: boolean,
): Promise<Collected> {
  const owners = await rt.store.read((tx) => listOwners(tx, project, rt.host));
  const old = owners.filter(
    ({ state, atMs }) => (state === null || hasEnded(state)) && atMs <= rt.clock.nowMs() - ageMs,
  );
  const removed = old.map(({ id }) => id);
  if (dryRun) return { removed, freed_bytes: 0 };
  await forget(rt, project, old);
  await expireDiscarded(root, rt.env, rt.clock.nowMs() - ageMs);
  await rt.store.write({ project, id: PROJECT_CHAIN }, (tx) =>
    deleteStaleBreakers(tx, project, rt.clock.nowMs() - BREAKER_KEEP_MS),
  );
  // The contents of a removed worktree are among the project's, although it is no owner any more.
  const workspaces = [...owners, { project, workspace: root }];
  return { removed, freed_bytes: await prune(rt, workspaces, settings, ageMs) };
}

/**
 * Applies `snapshots.keep` with nobody asking. So it spares what `belay gc` would not: the snapshots that a person
 * saved, those from before Belay did this, and those of work that has not been merged. It never throws.
 */
export async function expireAsConfigured(rt: Runtime, project: string, root: string): Promise<void> {
  // Whoever needs the settings reports it if they are broken.
  const settings = new CurrentConfig(root, rt.env, () => {}).get()?.snapshots;
  if (!settings?.enabled) return;
  try {
    const owners = await rt.store.read((tx) => listOwners(tx, project, rt.host));
    const due = owners.filter(
      ({ expires, state, atMs }) => expires && hasEnded(state ?? "") && atMs <= rt.clock.nowMs() - settings.keepMs,
    );
    const expired = await withoutUnlanded(rt, due);
    await forget(rt, project, expired);
    await expireDiscarded(root, rt.env, rt.clock.nowMs() - settings.keepMs);
    await prune(rt, expired, settings, settings.keepMs);
  } catch (error) {
    rt.log(`Old snapshots could not be removed: ${messageOf(error)}`, null);
  }
}

async function withoutUnlanded<T extends Owner>(rt: Runtime, owners: readonly T[]): Promise<T[]> {
  const landed: T[] = [];
  for (const owner of owners) {
    const job = await rt.store.read((tx) => findJob(tx, owner));
    const worktree = job?.worktree?.removed === false ? job.worktree : null;
    const isDone = worktree?.commit ? await isLanded(worktree, worktree.commit, rt.env) : !job?.changes?.count;
    if (!worktree || isDone) landed.push(owner);
  }
  return landed;
}

/** Gives the bytes freed. */
async function prune(
  rt: Runtime,
  owners: readonly Pick<Owner, "project" | "workspace">[],
  settings: SnapshotSettings,
  ageMs: number,
): Promise<number> {
  let freed = 0;
  for (const { project, workspace } of new Map(owners.map((owner) => [owner.workspace, owner])).values())
    freed += await (await rt.snapshots({ project, workspace, settings })).prune(await keepOf(rt, [], ageMs));
  return freed;
}

/**
 * Removes the snapshots of the project's oldest ended jobs, if that makes this much room, and says whether it did. A job
 * that is too large by itself must not cost the others their snapshots, and the newest always keeps its own.
 */
export async function makeRoom(rt: Runtime, project: string, snapshots: Snapshots, bytes: number): Promise<boolean> {
  const owners = await rt.store.read((tx) => listOwners(tx, project, rt.host));
  const ended = owners.filter(({ state }) => hasEnded(state ?? "")).sort((a, b) => a.atMs - b.atMs);
  const candidates = await withoutUnlanded(rt, ended.slice(0, -1));
  const isEnough = async (count: number): Promise<boolean> =>
    (await snapshots.roomAfter(await keepOf(rt, candidates.slice(0, count)))) >= bytes;
  if (!(await isEnough(candidates.length))) return false;
  let [tooFew, enough] = [-1, candidates.length];
  while (enough - tooFew > 1) {
    const middle = Math.floor((tooFew + enough) / 2);
    if (await isEnough(middle)) enough = middle;
    else tooFew = middle;
  }
  await forget(rt, project, candidates.slice(0, enough));
  await snapshots.prune(await keepOf(rt));
  return true;
}

async function forget(rt: Runtime, project: string, owners: readonly Owner[]): Promise<void> {
  if (owners.length === 0) return;
  for (const owner of owners) {
    await rt.store.write(owner, async (tx) => {
      // It may have been resumed since it was listed.
      const job = await findJob(tx, owner);
      if (!job || hasEnded(job.status.state)) await deleteOperations(tx, owner);
    });
  }
  const chain = { project, id: PROJECT_CHAIN };
  await rt.store.write(chain, (tx) =>
    writeAudit(rt, tx, chain, [{ type: "snapshots.removed", by: rt.actor, of: owners.map(({ id }) => id) }]),
  );
}

/** The snapshots that are in use on this host, or would be without some owners. */
function keepOf(rt: Runtime, without: readonly Owner[] = [], ageMs = RECORDING_MS): Promise<Keep> {
  const leaving = new Set(without.map(({ id }) => id));
  return rt.store.read(async (tx) => {
    const staying = (await snapshotsInUse(tx, rt.host)).filter(({ owner }) => !leaving.has(owner));
    const recentMs = rt.clock.nowMs() - Math.min(ageMs, RECORDING_MS);
    // A running job relies on its latest snapshot, which no operation names yet.
    const sinceMs = Math.min(recentMs, (await oldestOpenAttemptMs(tx)) ?? recentMs) - CLOCK_TICK_MS;
    return { ids: staying.flatMap(({ ids }) => ids), sinceMs };
  });
}

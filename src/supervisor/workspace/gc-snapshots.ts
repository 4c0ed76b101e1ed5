import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { hasEnded } from "../../core/job.ts";
import type { SnapshotSettings } from "../../core/policy.ts";
import type { Keep, Snapshots } from "../../host/snapshots/index.ts";
import { oldestOpenAttemptMs } from "../../store/attempts.ts";
import { findJob } from "../../store/jobs.ts";
import { deleteStaleBreakers } from "../../store/lane-breakers.ts";
import { deleteOperations, listOwners, type Owner, snapshotsInUse } from "../../store/operations.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";

/** Each distinct failure text creates a breaker, so old breakers are removed. */
const BREAKER_KEEP_MS = 30 * 86_400_000;

interface Collected {
  /** The jobs and saved snapshots that can no longer be rolled back. */
  removed: string[];
  freed_bytes: number;
}

/** Removes old snapshots, both those of ended jobs and those that a person saved. Jobs and their audit trail stay. */
export async function collect(
  rt: Runtime,
  project: string,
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
  await rt.store.write({ project, id: PROJECT_CHAIN }, (tx) =>
    deleteStaleBreakers(tx, project, rt.clock.nowMs() - BREAKER_KEEP_MS),
  );
  let freed = 0;
  for (const workspace of new Set(owners.map((owner) => owner.workspace)))
    freed += await (await rt.snapshots({ project, workspace, settings })).prune(await keepOf(rt));
  return { removed, freed_bytes: freed };
}

/**
 * Removes the snapshots of the project's oldest ended jobs, if that makes this much room, and says whether it did. A job
 * that is too large by itself must not cost the others their snapshots, and the newest always keeps its own.
 */
export async function makeRoom(rt: Runtime, project: string, snapshots: Snapshots, bytes: number): Promise<boolean> {
  const owners = await rt.store.read((tx) => listOwners(tx, project, rt.host));
  const ended = owners.filter(({ state }) => hasEnded(state ?? "")).sort((a, b) => a.atMs - b.atMs);
  const candidates = ended.slice(0, -1);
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
function keepOf(rt: Runtime, without: readonly Owner[] = []): Promise<Keep> {
  const leaving = new Set(without.map(({ id }) => id));
  return rt.store.read(async (tx) => {
    const staying = (await snapshotsInUse(tx, rt.host)).filter(({ owner }) => !leaving.has(owner));
    return { ids: staying.flatMap(({ ids }) => ids), sinceMs: await oldestOpenAttemptMs(tx) };
  });
}

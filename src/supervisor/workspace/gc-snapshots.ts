import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { hasCode } from "../../core/errors.ts";
import { hasEnded } from "../../core/job.ts";
import type { SnapshotSettings } from "../../core/policy.ts";
import { findJob } from "../../store/jobs.ts";
import { deleteStaleBreakers } from "../../store/lane-breakers.ts";
import { deleteOperations, listOwners, type Owner, snapshotsInUse } from "../../store/operations.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";
import type { SnapshotOwner } from "./timeline.ts";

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
    freed += await prune(rt, { workspace, settings });
  return { removed, freed_bytes: freed };
}

export async function withRoom<T>(
  rt: Runtime,
  owner: SnapshotOwner,
  capture: () => Promise<T>,
  notice: (text: string) => void,
): Promise<T> {
  try {
    return await capture();
  } catch (error) {
    if (!hasCode(error, "snapshot_full") || !(await makeRoom(rt, owner))) throw error;
    notice("Snapshots reached their ceiling, so those of the oldest finished jobs were removed.");
    return withRoom(rt, owner, capture, notice);
  }
}

/** Removes the snapshots of the older half of the workspace's ended jobs. False if that freed nothing. */
async function makeRoom(rt: Runtime, owner: SnapshotOwner): Promise<boolean> {
  const owners = await rt.store.read((tx) => listOwners(tx, owner.project, rt.host));
  const ended = owners
    .filter(({ state, workspace }) => hasEnded(state ?? "") && workspace === owner.workspace)
    .sort((a, b) => a.atMs - b.atMs);
  // Rounding down spares the newest job. A workspace that is too large by itself must not cost every job its snapshots.
  const oldest = ended.slice(0, Math.floor(ended.length / 2));
  await forget(rt, owner.project, oldest);
  return oldest.length > 0 && (await prune(rt, owner)) > 0;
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

async function prune(rt: Runtime, owner: Pick<SnapshotOwner, "workspace" | "settings">): Promise<number> {
  const snapshots = await rt.snapshots(owner.workspace, owner.settings);
  return (await snapshots.prune(await rt.store.read((tx) => snapshotsInUse(tx, owner.workspace)))).freedBytes;
}

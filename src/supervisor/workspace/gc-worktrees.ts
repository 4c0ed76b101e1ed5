import { hasEnded, type JobKey, OPEN_STATES } from "../../core/job.ts";
import { WorktreeFolder } from "../../host/worktrees.ts";
import { jobsActiveSince, jobsWithWorktree, updateJob } from "../../store/jobs.ts";
import { deleteOperations } from "../../store/operations.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { snapshotOwnerOf, snapshotsOf } from "./timeline.ts";

interface CollectedWorktrees {
  /** The jobs whose worktree and branch are gone. */
  removed_worktrees: string[];
  /** The ended jobs whose work is not merged. */
  kept_worktrees: string[];
}

/** Removes the worktrees of ended jobs whose work is merged, with their branches and snapshots. */
export async function collectWorktrees(rt: Runtime, project: string, dryRun: boolean): Promise<CollectedWorktrees> {
  const collected: CollectedWorktrees = { removed_worktrees: [], kept_worktrees: [] };
  const open = await rt.store.read((tx) => jobsActiveSince(tx, project, Number.MAX_SAFE_INTEGER, OPEN_STATES));
  for (const job of await rt.store.read((tx) => jobsWithWorktree(tx, project))) {
    if (!job.worktree || job.host !== rt.host || !hasEnded(job.status.state)) continue;
    // A child may work in it or copy files from it, and a job that follows it starts from its branch.
    if (open.some(({ ancestors, after }) => ancestors.includes(job.id) || after?.id === job.id)) continue;
    const folder = new WorktreeFolder(job.worktree, rt.env);
    // If git fails, the worktree is kept.
    const isMerged = await folder.isMerged().catch(() => false);
    collected[isMerged ? "removed_worktrees" : "kept_worktrees"].push(job.id);
    if (!isMerged || dryRun) continue;
    await (await snapshotsOf(rt, snapshotOwnerOf(job))).discard();
    await folder.remove();
    await rt.store.write(job, (tx) => noteRemoval(rt, tx, job));
  }
  return collected;
}

async function noteRemoval(rt: Runtime, tx: Tx, key: JobKey): Promise<void> {
  const job = await requireJob(tx, key);
  if (!job.worktree) return;
  await updateJob(tx, { ...job, worktree: { ...job.worktree, removed: true } });
  await deleteOperations(tx, job);
  await writeAudit(rt, tx, job, [{ type: "worktree.removed", by: rt.actor, path: job.worktree.path }]);
}

import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { hasEnded, type JobKey, OPEN_STATES } from "../../core/job.ts";
import { below } from "../../core/paths.ts";
import { makeIgnoredFolder } from "../../host/files.ts";
import { checkoutOf } from "../../host/worktrees/clone.ts";
import { planRemoval, type Removal, removeFolder } from "../../host/worktrees/remove.ts";
import { jobsActiveSince, jobsWithWorktree, updateJob } from "../../store/jobs.ts";
import { deleteOperations } from "../../store/operations.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { publishAmendments } from "./commit-worktree.ts";
import { repositoryOf } from "./job-repository.ts";
import { collectCaches } from "./sandbox-files.ts";
import { snapshotOwnerOf, snapshotsOf } from "./timeline.ts";

interface CollectedWorktrees {
  /** The jobs whose worktree and branch are gone. */
  removed_worktrees: string[];
  /** The ended jobs whose work is not merged. */
  kept_worktrees: string[];
  /** Why each of those is kept. */
  kept_because: Record<string, string>;
  /** For each removed worktree that had any, the folder that now holds its artifacts and left-out files. */
  saved_files: Record<string, string>;
}

/** Removes the worktrees of ended jobs whose work is merged, with their branches and snapshots. `only` limits it to some jobs. */
export async function collectWorktrees(
  rt: Runtime,
  project: string,
  dryRun: boolean,
  only?: ReadonlySet<string>,
): Promise<CollectedWorktrees> {
  const collected: CollectedWorktrees = {
    removed_worktrees: [],
    kept_worktrees: [],
    kept_because: {},
    saved_files: {},
  };
  const open = await rt.store.read((tx) => jobsActiveSince(tx, project, Number.MAX_SAFE_INTEGER, OPEN_STATES));
  const jobs = await rt.store.read((tx) => jobsWithWorktree(tx, project));
  for (const job of jobs.toReversed()) {
    if (!job.worktree || job.host !== rt.host || !hasEnded(job.status.state) || only?.has(job.id) === false) continue;
    // A child may work in it or copy files from it, and a job that follows it starts from its branch.
    if (open.some(({ ancestors, after }) => ancestors.includes(job.id) || after.some(({ id }) => id === job.id)))
      continue;
    const { worktree, policy } = job;
    if (!dryRun) await publishAmendments(rt, job);
    const repository = await repositoryOf(rt, job, worktree);
    const artifacts = policy.evidence.artifacts.flatMap((path) => below(worktree.path, path.replace(/\/$/, "")) || []);
    const removal = await planRemoval(repository, checkoutOf(worktree), artifacts).catch(
      (error): Removal => ({ isSafe: false, why: messageOf(error) }),
    );
    if (!removal.isSafe) {
      collected.kept_worktrees.push(job.id);
      collected.kept_because[job.id] = removal.why;
      continue;
    }
    const saveIn = join(policy.jobsDir, job.id, "files");
    collected.removed_worktrees.push(job.id);
    if (removal.toSave.length > 0) collected.saved_files[job.id] = saveIn;
    if (dryRun) continue;
    if (removal.toSave.length > 0) makeIgnoredFolder(policy.jobsDir);
    await removeFolder(repository, removal.toSave, saveIn);
    await (await snapshotsOf(rt, snapshotOwnerOf(job))).discard();
    await rt.store.write(job, (tx) => noteRemoval(rt, tx, job));
  }
  if (!dryRun) await collectCaches(rt, project);
  return collected;
}

async function noteRemoval(rt: Runtime, tx: Tx, key: JobKey): Promise<void> {
  const job = await requireJob(tx, key);
  if (!job.worktree) return;
  await updateJob(tx, { ...job, worktree: { ...job.worktree, removed: true } });
  await deleteOperations(tx, job);
  await writeAudit(rt, tx, job, [{ type: "worktree.removed", by: rt.actor, path: job.worktree.path }]);
}

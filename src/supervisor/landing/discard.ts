// Throws a job's folder and branch away. Its work stays under a ref until snapshots of its age expire.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BelayError } from "../../core/errors.ts";
import { hasEnded, type Job, type JobKey, OPEN_STATES, type Worktree } from "../../core/job.ts";
import { below } from "../../core/paths.ts";
import { makeIgnoredFolder } from "../../host/files.ts";
import { gitIn } from "../../host/git.ts";
import { bundleSubmodules, inventoryOf, isCheckedOut, keepUnder } from "../../host/worktrees/discard.ts";
import { removeFolder } from "../../host/worktrees/remove.ts";
import { jobsActiveSince } from "../../store/jobs.ts";
import { deleteOperations } from "../../store/operations.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import { cancelJob } from "../jobs/cancel.ts";
import { publishViews } from "../jobs/views.ts";
import type { Watcher } from "../jobs/watcher.ts";
import type { Runtime } from "../runtime.ts";
import { changeWorktree } from "../workspace/branch-state.ts";
import { repositoryOf } from "../workspace/job-repository.ts";
import { collectCaches } from "../workspace/sandbox-files.ts";
import { requireHere, snapshotOwnerOf, snapshotsOf } from "../workspace/timeline.ts";

export interface Discarded {
  id: string;
  title: string;
  path: string;
  branch: string;
  /** The job's own commit, if it has one. */
  commit: string | null;
  /** The subjects of its commits. */
  commits: string[];
  uncommitted: string[];
  /** Files that no commit takes, such as ignored ones. They are copied to `saved_in`. */
  other_files: string[];
  saved_in: string;
  /** The ref that holds the commits and the uncommitted work. */
  kept_as: string;
}

/** `confirm` sees all that would go. Nothing is discarded unless it agrees. */
export async function discardJobs(
  rt: Runtime,
  keys: readonly JobKey[],
  confirm: (preview: readonly Discarded[]) => Promise<boolean>,
  watcher: Pick<Watcher, "trouble">,
): Promise<{ applied: boolean; jobs: Discarded[] }> {
  const plans: { job: Job; preview: Discarded }[] = [];
  for (const key of keys) {
    const job = await requireDiscardable(rt, key, keys);
    plans.push({ job, preview: await previewOf(rt, job) });
  }
  const jobs = plans.map(({ preview }) => preview);
  if (!(await confirm(jobs))) return { applied: false, jobs };

  for (const { job } of plans) {
    if (!hasEnded(job.status.state)) await cancelJob(rt, job, watcher);
    // The person may have taken their time to answer.
    await discard(rt, await requireDiscardable(rt, job, keys));
    await publishViews(rt, job, watcher);
    await collectCaches(rt, job.project);
  }
  return { applied: true, jobs };
}

async function requireDiscardable(rt: Runtime, key: JobKey, all: readonly JobKey[]): Promise<Job> {
  const [job, open] = await rt.store.read((tx) =>
    Promise.all([requireJob(tx, key), jobsActiveSince(tx, key.project, Number.MAX_SAFE_INTEGER, OPEN_STATES)]),
  );
  const { id, worktree, status } = job;
  if (!worktree)
    throw new BelayError(
      "bad_usage",
      `Job ${id} worked in your own folder. To undo it: belay rollback ${id} --scope task_start`,
    );
  if (worktree.removed) throw new BelayError("bad_usage", `The folder and branch of job ${id} are already gone.`);
  requireHere(rt, job);
  if (status.state === "running")
    throw new BelayError("refused", `Job ${id} is running. Stop it first, with \`belay cancel ${id}\`.`);
  if (await isCheckedOut(gitIn(worktree.gitFolder, rt.env, { isGitFolder: true }), worktree))
    throw new BelayError(
      "refused",
      `You have ${worktree.branch} checked out. Switch to another branch, and discard again.`,
    );
  const others = open.filter((each) => !all.some((asked) => asked.id === each.id));
  const dependent = others.find(
    ({ ancestors, after }) => ancestors.includes(id) || after.some((each) => each.id === id),
  );
  if (dependent)
    throw new BelayError(
      "refused",
      `Job ${dependent.id} builds on job ${id}, and is ${dependent.status.state}. Cancel or discard it too.`,
    );
  return job;
}

async function previewOf(rt: Runtime, job: Job): Promise<Discarded> {
  const worktree = job.worktree as Worktree;
  const { commits, uncommitted, others } = await inventoryOf(await repositoryOf(rt, job, worktree));
  const artifacts = job.policy.evidence.artifacts
    .filter((path) => existsSync(path))
    .flatMap((path) => below(worktree.path, path.replace(/\/$/, "")) || []);
  return {
    id: job.id,
    title: job.title,
    path: worktree.path,
    branch: worktree.branch,
    commit: worktree.commit,
    commits,
    uncommitted,
    other_files: [...new Set([...others, ...artifacts])],
    saved_in: join(job.policy.jobsDir, job.id, "files"),
    kept_as: `refs/belay/discarded/${job.id}`,
  };
}

async function discard(rt: Runtime, job: Job): Promise<void> {
  const repository = await repositoryOf(rt, job, job.worktree as Worktree);
  await bundleSubmodules(repository);
  const { path, kept_as: ref, other_files: toSave, saved_in: saveIn } = await previewOf(rt, job);
  const commit = await keepUnder(
    repository,
    ref,
    `Discarded: ${job.title.replaceAll("\0", "")}\n\nBelay-Job: ${job.id}\n`,
  );
  if (toSave.length > 0) makeIgnoredFolder(job.policy.jobsDir);
  await removeFolder(repository, toSave, saveIn);
  await (await snapshotsOf(rt, snapshotOwnerOf(job))).discard();
  await rt.store.write(job, async (tx) => {
    await changeWorktree(tx, job, (now) => ({ ...now, removed: true, discarded: ref }));
    await deleteOperations(tx, job);
    await writeAudit(rt, tx, job, [{ type: "worktree.discarded", by: rt.actor, path, ref, commit }]);
  });
}

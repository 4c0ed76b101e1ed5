import { BelayError, hasCode, isSnapshotFault, messageOf } from "../../core/errors.ts";
import type { JobKey } from "../../core/job.ts";
import { branchStateOf } from "../../core/landing.ts";
import { DEFAULT_RECOVERY } from "../../core/recovery.ts";
import { isReadOnly } from "../../core/roles.ts";
import type { RollbackRequest } from "../../core/timeline.ts";
import { findJob, jobsInState, updateJob } from "../../store/jobs.ts";
import { recordError } from "../breakers/record-error.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { noteBranchesByHand } from "../workspace/branch-state.ts";
import { commitRestored } from "../workspace/commit-worktree.ts";
import { changesOf } from "../workspace/diff.ts";
import { type Confirm, type RollbackReport, rollBack } from "../workspace/rollback.ts";
import { requireHere, type SnapshotOwner } from "../workspace/timeline.ts";
import { untilSessionIsIdle } from "../workspace/tmux-idle.ts";
import { reclaim } from "./reclaim.ts";

/** A rollback that a person asked for. It is refused while the job is queued or running. A failure is escalated. */
export async function restore(
  rt: Runtime,
  owner: SnapshotOwner,
  asked: RollbackRequest,
  confirm: Confirm | "dry_run",
  onWait: (text: string) => void,
): Promise<RollbackReport> {
  requireHere(rt, owner);
  await reclaim(rt, owner);
  const job = await rt.store.read((tx) => findJob(tx, owner));
  const state = job?.status.state;
  if (state === "running" || state === "queued") {
    throw new BelayError("refused", `Job ${owner.id} is ${state}. Stop it first, with \`belay cancel ${owner.id}\`.`);
  }
  if (job?.worktree && !("undo" in asked)) await refuseIfOnTarget(rt, job);
  // Somebody may have fetched the branch of a finished job, so it gets a new commit, and is not moved back.
  const isCommitted = state === "done" && job?.worktree;
  const request = isCommitted ? { ...asked, leavesGit: true } : asked;
  if (confirm === "dry_run") return rollBack(rt, owner, request, async () => false);
  if (job) await untilSessionIsIdle(rt, job, onWait);
  await refuseIfBusy(rt, owner);
  try {
    const report = await rollBack(rt, owner, request, confirm);
    if (report.applied && job) {
      await refreshChanges(rt, owner);
      await commitRestored(rt, job, "undo" in request);
    }
    return report;
  } catch (error) {
    if (hasCode(error, "git_failed"))
      throw new BelayError(
        "git_failed",
        `The files are restored, but the job's branch is as it was. Commit them in ${owner.workspace} before you merge it. ${messageOf(error)}`,
        { cause: error },
      );
    if (!isSnapshotFault(error)) throw error;
    const failure = {
      context: `rollback ${owner.id}`,
      message: error.message,
      source: "tool",
      chosen: { strategy: "escalation" },
    } as const;
    const { escalation_file: file } = await recordError(
      rt,
      { project: owner.project, root: owner.workspace },
      failure,
      { recovery: DEFAULT_RECOVERY, classes: {}, notify: [] },
    );
    throw new BelayError(
      error.code,
      `The rollback failed, and was escalated${file ? ` in ${file}` : ""}. ${error.message}`,
      { cause: error },
    );
  }
}

/** Restoring the job's own folder would leave its work where it matters. */
async function refuseIfOnTarget(rt: Runtime, key: JobKey): Promise<void> {
  await noteBranchesByHand(rt, key.project, key.id);
  const { worktree } = await rt.store.read((tx) => requireJob(tx, key));
  const state = worktree && branchStateOf(worktree);
  if (state === "landed" || state === "reverted")
    throw new BelayError(
      "refused",
      `Job ${key.id} has landed. \`belay rollback ${key.id}\` in a terminal reverts it on its target.`,
    );
  if (state === "merged")
    throw new BelayError(
      "refused",
      `You have merged the branch of job ${key.id}, and a rollback would not take that back. Use \`git revert\` on your branch.`,
    );
}

async function refreshChanges(rt: Runtime, owner: SnapshotOwner): Promise<void> {
  const changes = await changesOf(rt, owner);
  await rt.store.write(owner, async (tx) => {
    const job = await findJob(tx, owner);
    if (job) await updateJob(tx, { ...job, changes });
  });
}

async function refuseIfBusy(rt: Runtime, { project, workspace }: SnapshotOwner): Promise<void> {
  const running = await rt.store.read((tx) => jobsInState(tx, project, "running"));
  const other = running.find(
    (job) => job.host === rt.host && job.workspace === workspace && !isReadOnly(job.policy.role),
  );
  if (other)
    throw new BelayError(
      "refused",
      `Job ${other.id} is working in the same folder. Wait for it, or \`belay cancel ${other.id}\`.`,
    );
}

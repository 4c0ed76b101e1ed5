import { BelayError, hasCode } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { describeLeftOut, type LeftOut } from "../../core/left-out.ts";
import { clip } from "../../core/text.ts";
import { checkoutOf, topOf } from "../../host/worktrees/clone.ts";
import { commitRest } from "../../host/worktrees/commit.ts";
import { isPrepared } from "../../host/worktrees/notes.ts";
import { publish } from "../../host/worktrees/publish.ts";
import { type JobRepository, tipOf } from "../../host/worktrees/repository.ts";
import { updateJob } from "../../store/jobs.ts";
import { writeAudit } from "../audit/write.ts";
import { predecessorsOf, requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { repositoryOf } from "./job-repository.ts";
import { requireHere } from "./timeline.ts";

const MAX_BODY_CHARS = 4000;
const MAX_LEFT_OUT = 100;

export function commitMessageOf(rt: Runtime, job: Job, answer: string | null): string {
  const body = clip(rt.secrets.redact(answer ?? ""), MAX_BODY_CHARS);
  return `${[job.title, body, `Belay-Job: ${job.id}`].filter(Boolean).join("\n\n").replaceAll("\0", "")}\n`;
}

/** Brings a finished job's work to its branch in the person's repository, and gives the job with that commit noted. */
export async function commitWork(rt: Runtime, job: Job, answer = job.answer): Promise<Job> {
  const { worktree } = job;
  if (!worktree) return job;
  requireHere(rt, job);
  const { tip, leftOut: all } = await commitAndPublish(
    await repositoryOf(rt, job, worktree),
    commitMessageOf(rt, job, answer),
  );
  const leftOut = all.slice(0, MAX_LEFT_OUT).map(describeLeftOut);
  if (all.length > MAX_LEFT_OUT) leftOut.push(`${all.length - MAX_LEFT_OUT} more`);
  if (tip === worktree.base && !(await inheritsWork(rt, job))) return { ...job, worktree: { ...worktree, leftOut } };
  await rt.store.write(job, (tx) =>
    writeAudit(rt, tx, job, [{ type: "worktree.committed", branch: worktree.branch, commit: tip }]),
  );
  return { ...job, worktree: { ...worktree, commit: tip, leftOut } };
}

async function commitAndPublish(
  repository: JobRepository,
  message: string,
): Promise<{ tip: string; leftOut: LeftOut[] }> {
  const { worktree } = repository;
  if (!isPrepared(worktree))
    throw new BelayError(
      "git_failed",
      `The repository of ${worktree.path} is gone, so nothing can be committed. Take the files from there.`,
    );
  const committed = await commitRest(repository, message);
  const checkout = checkoutOf(worktree);
  await publish(repository, checkout, committed.tip);
  // A parent merges its child's branch in its own repository, which borrows the person's objects.
  const source = topOf(worktree.source);
  if (source !== checkout)
    await repository.gitAt(source).maybe("update-ref", `refs/heads/${worktree.branch}`, committed.tip);
  return committed;
}

/**
 * Commits a finished job's files after a rollback or its undo. If nothing is left to merge, the job's `commit` becomes
 * null.
 */
export async function commitRestored(rt: Runtime, job: Job, undone: boolean): Promise<void> {
  const { worktree } = job;
  if (!worktree || job.status.state !== "done") return;
  if (!isPrepared(worktree)) return;
  const repository = await repositoryOf(rt, job, worktree);
  const subject = `${undone ? "Bring back" : "Roll back"}: ${job.title.replaceAll("\0", "")}`;
  const { tip } = await commitAndPublish(repository, `${subject}\n\nBelay-Job: ${job.id}\n`);
  const differs = (await repository.shared.maybe("diff-tree", "--quiet", "-r", worktree.base, tip)) === null;
  const commit = differs || (await inheritsWork(rt, job)) ? tip : null;
  await rt.store.write(job, async (tx) => {
    const current = await requireJob(tx, job);
    await updateJob(tx, { ...current, worktree: current.worktree && { ...current.worktree, commit } });
    await writeAudit(rt, tx, job, [{ type: "worktree.committed", branch: worktree.branch, commit: tip }]);
  });
}

/** Brings over the commits that a person has added in a finished job's folder, unless their own branch has moved too. */
export async function publishAmendments(rt: Runtime, job: Job): Promise<void> {
  const { worktree } = job;
  if (!worktree || job.status.state !== "done" || job.host !== rt.host || !isPrepared(worktree)) return;
  const repository = await repositoryOf(rt, job, worktree);
  const tip = await tipOf(repository.own, worktree.branch);
  if (tip === null || tip === (worktree.commit ?? worktree.base)) return;
  await publish(repository, checkoutOf(worktree), tip).catch((error) => {
    if (!hasCode(error, "git_failed")) throw error;
  });
}

/** Whether the job's branch also holds work of the job that it follows. */
async function inheritsWork(rt: Runtime, job: Job): Promise<boolean> {
  return (await rt.store.read((tx) => predecessorsOf(tx, job))).some(({ worktree }) => worktree?.commit);
}

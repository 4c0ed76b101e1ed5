import type { Job } from "../../core/job.ts";
import { clip } from "../../core/text.ts";
import { WorktreeFolder } from "../../host/worktrees.ts";
import { updateJob } from "../../store/jobs.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { requireHere } from "./timeline.ts";

const MAX_BODY_CHARS = 4000;

/** Commits a finished job's work to its branch, and gives the job with that commit noted. */
export async function commitWork(rt: Runtime, job: Job, answer = job.answer): Promise<Job> {
  const { worktree } = job;
  if (!worktree) return job;
  requireHere(rt, job);
  const body = clip(rt.secrets.redact(answer ?? ""), MAX_BODY_CHARS).replaceAll("\0", "");
  const message = [job.title.replaceAll("\0", ""), body, `Belay-Job: ${job.id}`].filter(Boolean).join("\n\n");
  const tip = await new WorktreeFolder(worktree, rt.env).commit(`${message}\n`);
  if (tip === worktree.base && !(await inheritsWork(rt, job))) return job;
  await rt.store.write(job, (tx) =>
    writeAudit(rt, tx, job, [{ type: "worktree.committed", branch: worktree.branch, commit: tip }]),
  );
  return { ...job, worktree: { ...worktree, commit: tip } };
}

/**
 * Commits a finished job's files after a rollback or its undo. If nothing is left to merge, the job's `commit` becomes
 * null.
 */
export async function commitRestored(rt: Runtime, job: Job, undone: boolean): Promise<void> {
  const { worktree } = job;
  if (!worktree || job.status.state !== "done") return;
  const folder = new WorktreeFolder(worktree, rt.env);
  if (!(await folder.isPrepared())) return;
  const subject = `${undone ? "Bring back" : "Roll back"}: ${job.title.replaceAll("\0", "")}`;
  const tip = await folder.commit(`${subject}\n\nBelay-Job: ${job.id}\n`);
  const commit = (await folder.differsFromBase(tip)) || (await inheritsWork(rt, job)) ? tip : null;
  await rt.store.write(job, async (tx) => {
    const current = await requireJob(tx, job);
    await updateJob(tx, { ...current, worktree: current.worktree && { ...current.worktree, commit } });
    await writeAudit(rt, tx, job, [{ type: "worktree.committed", branch: worktree.branch, commit: tip }]);
  });
}

/** Whether the job's branch also holds work of the job that it follows. */
async function inheritsWork(rt: Runtime, job: Job): Promise<boolean> {
  const followed = job.after && { ...job, id: job.after.id };
  return Boolean(followed && (await rt.store.read((tx) => requireJob(tx, followed))).worktree?.commit);
}

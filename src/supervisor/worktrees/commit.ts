import type { Job } from "../../core/job.ts";
import { clip } from "../../core/text.ts";
import { WorktreeFolder } from "../../host/worktrees.ts";
import { record } from "../audit/record.ts";
import { requireJob } from "../jobs/find.ts";
import type { Runtime } from "../runtime.ts";
import { requireHere } from "../workspace/timeline.ts";

const MAX_BODY_CHARS = 4000;

/** Commits a finished job's work to its branch, and gives the job with that commit noted. */
export async function commitWork(rt: Runtime, job: Job, answer = job.answer): Promise<Job> {
  const { worktree } = job;
  if (!worktree) return job;
  requireHere(rt, job);
  const body = clip(rt.redact(answer ?? ""), MAX_BODY_CHARS).replaceAll("\0", "");
  const message = [job.title.replaceAll("\0", ""), body, `Belay-Job: ${job.id}`].filter(Boolean).join("\n\n");
  const tip = await new WorktreeFolder(worktree, rt.env).commit(`${message}\n`);
  const followed = job.after && { ...job, id: job.after.id };
  const inherited = followed && (await rt.store.read((tx) => requireJob(tx, followed))).worktree?.commit;
  if (tip === worktree.base && !inherited) return job;
  await rt.store.write(job, (tx) =>
    record(rt, tx, job, [{ type: "worktree.committed", branch: worktree.branch, commit: tip }]),
  );
  return { ...job, worktree: { ...worktree, commit: tip } };
}

// Keeps what the store says of jobs' branches in step with git, where a person or a crash may have changed things.
import { existsSync } from "node:fs";
import type { Job, JobKey, Landing, Worktree } from "../../core/job.ts";
import { branchStateOf, landedOf, wasCutOff } from "../../core/landing.ts";
import { gitIn } from "../../host/git.ts";
import { isLanded, wasTakenBack } from "../../host/worktrees/landed.ts";
import { tipOf } from "../../host/worktrees/repository.ts";
import { jobsWithWorktree, updateJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";

export async function changeWorktree(tx: Tx, key: JobKey, change: (worktree: Worktree) => Worktree): Promise<void> {
  const job = await requireJob(tx, key);
  if (job.worktree) await updateJob(tx, { ...job, worktree: change(job.worktree) });
}

export function withLanding(worktree: Worktree, landing: Landing): Worktree {
  const others = (worktree.landings ?? []).filter(({ state, after }) => state !== "moving" && after !== landing.after);
  return { ...worktree, landings: [...others, landing] };
}

/** Notes which finished jobs' branches a person has merged or deleted. With `id`, it looks at that job alone, and more closely. */
export async function noteBranchesByHand(rt: Runtime, project: string, id?: string): Promise<void> {
  const jobs = await rt.store.read(async (tx) =>
    id ? [await requireJob(tx, { project, id })] : jobsWithWorktree(tx, project),
  );
  for (const job of jobs) {
    const { worktree } = job;
    if (id) await noteIfTakenBack(rt, job);
    if (!worktree || !mayBeChangedByHand(rt, job, worktree)) continue;
    const byHand = await whatPersonDid(rt, worktree);
    if (byHand !== worktree.byHand)
      await rt.store.write(job, (tx) => changeWorktree(tx, job, (now) => ({ ...now, byHand })));
  }
}

/** Gives the job as it is afterwards. */
export async function noteIfTakenBack(rt: Runtime, job: Job): Promise<Job> {
  const { worktree } = job;
  // A child has landed on a branch of its lead's repository.
  if (!worktree || job.host !== rt.host || job.ancestors.length > 0 || branchStateOf(worktree) !== "landed") return job;
  const landings = landedOf(worktree);
  for (const landing of landings) if (!(await wasTakenBack(worktree, landing, rt.env))) return job;
  return rt.store.write(job, async (tx) => {
    for (const each of landings)
      await changeWorktree(tx, job, (now) => withLanding(now, { ...each, state: "reverted" }));
    return requireJob(tx, job);
  });
}

function mayBeChangedByHand(rt: Runtime, { status, host }: Job, worktree: Worktree): boolean {
  const isOpen = ["unlanded", "merged", "deleted"].includes(branchStateOf(worktree) ?? "");
  // The next landing settles one that was cut off, and may have files to put right.
  return (
    isOpen &&
    !wasCutOff(worktree) &&
    status.state === "done" &&
    host === rt.host &&
    !worktree.removed &&
    existsSync(worktree.gitFolder)
  );
}

async function whatPersonDid(rt: Runtime, worktree: Worktree): Promise<Worktree["byHand"]> {
  const tip = await tipOf(gitIn(worktree.gitFolder, rt.env, { isGitFolder: true }), worktree.branch);
  if (await isLanded(worktree, tip ?? worktree.commit ?? "", rt.env)) return "merged";
  return tip === null ? "deleted" : undefined;
}

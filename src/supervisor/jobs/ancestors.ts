import { type Account, chargeAncestor, sharedBudget } from "../../core/ancestors.ts";
import type { Budget } from "../../core/budget.ts";
import type { JobGuard } from "../../core/guard-state.ts";
import type { Job } from "../../core/job.ts";
import { loadJobGuard, saveJobGuard } from "../../store/guard-states.ts";
import type { Tx } from "../../store/tables.ts";
import { requireJob } from "../find-job.ts";

/** The job's budget, within what its ancestors have left. */
export async function budgetOfJob(tx: Tx, job: Job, own: JobGuard): Promise<Budget> {
  const ancestors: Account[] = [];
  for (const id of job.ancestors) {
    const key = { project: job.project, id };
    ancestors.push({ budget: (await requireJob(tx, key)).policy.budget, state: await loadJobGuard(tx, key) });
  }
  return sharedBudget(job.policy.budget, own, ancestors);
}

/** Call it before reading a shared budget, so that two children cannot both spend what is left. */
export async function lockAncestors(tx: Tx, { project, ancestors }: Pick<Job, "project" | "ancestors">): Promise<void> {
  for (const id of ancestors) await tx.lock(project, id);
}

/** Saves a job's state, and charges its ancestors with what it has used since `before`. The caller holds their locks. */
export async function saveAndCharge(tx: Tx, job: Job, before: JobGuard, after: JobGuard): Promise<void> {
  await saveJobGuard(tx, job, after);
  for (const id of job.ancestors) {
    const key = { project: job.project, id };
    await saveJobGuard(tx, key, chargeAncestor(await loadJobGuard(tx, key), job.id, before, after));
  }
}

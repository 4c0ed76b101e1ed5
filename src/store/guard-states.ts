import { type JobGuard, NEW_JOB_GUARD, NEW_THREAD_GUARD, type ThreadGuard } from "../core/guard-state.ts";
import type { JobKey } from "../core/job.ts";
import type { Tx } from "./tables.ts";

// Each thread has a row of its own, so that a call costs the same however many subagents the job has.

export const JOB_SCOPE = "job";

function threadScope(subagent: string | undefined): string {
  return subagent === undefined ? "main" : `subagent ${JSON.stringify(subagent)}`;
}

export async function loadJobGuard(tx: Tx, job: JobKey): Promise<JobGuard> {
  return (await load<JobGuard>(tx, job, JOB_SCOPE)) ?? NEW_JOB_GUARD;
}

export async function loadThreadGuard(tx: Tx, job: JobKey, subagent: string | undefined): Promise<ThreadGuard> {
  return (await load<ThreadGuard>(tx, job, threadScope(subagent))) ?? NEW_THREAD_GUARD;
}

export function saveJobGuard(tx: Tx, job: JobKey, state: JobGuard): Promise<void> {
  return save(tx, job, JOB_SCOPE, state);
}

export function saveThreadGuard(tx: Tx, job: JobKey, subagent: string | undefined, state: ThreadGuard): Promise<void> {
  return save(tx, job, threadScope(subagent), state);
}

export async function clearThreadGuards({ db }: Tx, job: JobKey): Promise<void> {
  const states = db.deleteFrom("guard_states").where("project", "=", job.project).where("job", "=", job.id);
  await states.where("scope", "!=", JOB_SCOPE).execute();
}

async function load<State>({ db }: Tx, job: JobKey, scope: string): Promise<State | null> {
  const states = db
    .selectFrom("guard_states")
    .select("state")
    .where("project", "=", job.project)
    .where("job", "=", job.id);
  const row = await states.where("scope", "=", scope).executeTakeFirst();
  return row ? JSON.parse(row.state) : null;
}

async function save({ db }: Tx, job: JobKey, scope: string, value: JobGuard | ThreadGuard): Promise<void> {
  const state = JSON.stringify(value);
  await db
    .insertInto("guard_states")
    .values({ project: job.project, job: job.id, scope, state })
    .onConflict((conflict) => conflict.columns(["project", "job", "scope"]).doUpdateSet({ state }))
    .execute();
}

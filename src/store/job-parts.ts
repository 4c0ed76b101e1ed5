import type { Approval } from "../core/approval.ts";
import type { Attempt } from "../core/job.ts";
import type { Message } from "../core/messages.ts";
import { NO_SPEND, type Spend } from "../core/spend.ts";
import { JOB_SCOPE } from "./guard-states.ts";
import { attemptOf } from "./job-rows.ts";
import { messageOf } from "./messages.ts";
import type { Tx } from "./tables.ts";

const MAX_IDS = 200;

/** What other tables hold of a job. Lists are oldest first, and the spend includes its descendants'. */
export interface JobParts {
  attempts: Attempt[];
  approvals: Approval[];
  messages: Message[];
  spend: Spend;
  /** How many children and subagents it has started. */
  spawned: number;
}

/** With a few queries, however many jobs there are. */
export async function partsOfJobs(
  { db }: Tx,
  project: string,
  ids: readonly string[],
): Promise<(id: string) => JobParts> {
  const parts = new Map(
    ids.map((id): [string, JobParts] => [
      id,
      { attempts: [], approvals: [], messages: [], spend: NO_SPEND, spawned: 0 },
    ]),
  );
  const of = (id: string): JobParts => parts.get(id) as JobParts;
  for (let at = 0; at < ids.length; at += MAX_IDS) {
    const some = ids.slice(at, at + MAX_IDS);
    const [attempts, approvals, messages, states] = await Promise.all([
      db
        .selectFrom("attempts")
        .selectAll()
        .where("project", "=", project)
        .where("job", "in", some)
        .orderBy("job")
        .orderBy("number")
        .execute(),
      db
        .selectFrom("approvals")
        .select(["job", "value"])
        .where("project", "=", project)
        .where("job", "in", some)
        .orderBy("job")
        .orderBy("seq")
        .execute(),
      db
        .selectFrom("messages")
        .selectAll()
        .where("project", "=", project)
        .where("job", "in", some)
        .orderBy("job")
        .orderBy("seq")
        .execute(),
      db
        .selectFrom("guard_states")
        .select(["job", "state"])
        .where("project", "=", project)
        .where("job", "in", some)
        .where("scope", "=", JOB_SCOPE)
        .execute(),
    ]);
    for (const row of attempts) of(row.job).attempts.push(attemptOf(row));
    for (const { job, value } of approvals) of(job).approvals.push(JSON.parse(value));
    for (const row of messages) of(row.job).messages.push(messageOf(row));
    for (const { job, state } of states) {
      const { spend, spawned } = JSON.parse(state);
      Object.assign(of(job), { spend, spawned });
    }
  }
  return of;
}

import type { AuditEntry } from "../../core/audit/chain.ts";
import { BelayError, explainSystemError, hasCode, messageOf } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { plural } from "../../core/text.ts";
import { type Begun, beginAttempt } from "../jobs/begin.ts";
import { foresee, type Outcome, settleAttempt } from "../jobs/settle.ts";
import { publishViews } from "../jobs/views.ts";
import type { Runtime } from "../runtime.ts";
import { recallReplacedSecrets, withJobSecrets } from "../secrets.ts";
import { commitWork } from "../workspace/commit-worktree.ts";
import { changesOf } from "../workspace/diff.ts";
import { rollBack } from "../workspace/rollback.ts";
import { subjectOf } from "../workspace/timeline.ts";
import { untilSessionRests } from "../workspace/tmux-idle.ts";
import { runAttempt } from "./attempt.ts";
import type { Foreground } from "./controls.ts";

/** Runs a job's attempts for as long as each is admitted straight after the last. */
export async function drive(shared: Runtime, first: Begun, foreground: Foreground): Promise<void> {
  const { watcher } = foreground;
  try {
    const rt = await withJobSecrets(shared, first.job);
    await recallReplacedSecrets(rt, first.job);
    for (let begun: Begun | null = first; begun; ) {
      const current: Begun = begun;
      await publishViews(rt, first.job, watcher);
      const { entries, next } = await runAttempt(rt, current, foreground, (outcome) =>
        conclude(rt, current, outcome, foreground),
      );
      watcher.entries(entries);
      begun = next;
    }
    watcher.left(await publishViews(rt, first.job, watcher));
  } catch (cause) {
    const error = explainSystemError(cause);
    if (!(error instanceof BelayError) || error.code === "lease_lost") throw error;
    const next = first.job.attendant
      ? `\`belay resume ${first.job.id}\` carries on`
      : "a worker will take its job back";
    throw new BelayError(error.code, `${error.message} The agent was stopped; ${next}.`, { cause });
  }
}

async function conclude(
  rt: Runtime,
  begun: Begun,
  outcome: Outcome,
  { signal, leaving }: Foreground,
): Promise<{ entries: AuditEntry[]; next: Begun | null }> {
  const { job, final } = await finishWorkspace(rt, begun.job, outcome);
  return rt.store.write(job, async (tx) => {
    const { job: settled, entries } = await settleAttempt(rt, tx, job, begun.attempt.number, final);
    if (settled.status.state !== "queued") return { entries: [], next: null };
    // In the same commit, so that no other job slips into a workspace that is half done.
    const next = signal.aborted || leaving?.aborted ? null : await beginAttempt(rt, tx, settled);
    return { entries, next: next?.type === "begun" ? next : null };
  });
}

/** What must happen to the files before the job's next state is stored: a rollback, or a commit. */
async function finishWorkspace(rt: Runtime, job: Job, outcome: Outcome): Promise<{ job: Job; final: Outcome }> {
  const { rollback, status } = await rt.store.read((tx) => foresee(rt, tx, job, outcome));
  if (rollback) return { job, final: { ...outcome, ...(await rollBackAll(rt, job)) } };
  try {
    return { job: status.state === "done" ? await commitWork(rt, job, outcome.answer) : job, final: outcome };
  } catch (error) {
    if (!hasCode(error, "git_failed")) throw error;
    return { job, final: { ...outcome, ending: { type: "failed", reason: messageOf(error), failures: [] } } };
  }
}

/** The job is on its way to a person either way, so a rollback that fails is escalated by saying so there. */
async function rollBackAll(rt: Runtime, job: Job): Promise<Partial<Outcome>> {
  try {
    await untilSessionRests(rt, job);
    const { conflicts } = await rollBack(rt, subjectOf(job), { scope: "task_start" }, async () => true);
    const kept = conflicts.length > 0 ? `, except ${plural(conflicts.length, "path")} that someone else changed` : "";
    const rolledBack = `The job's changes were rolled back${kept}; \`belay rollback ${job.id} --undo\` brings them back.`;
    return { rolledBack, changes: await changesOf(rt, subjectOf(job)) };
  } catch (error) {
    if (error instanceof BelayError) return { rolledBack: `Rolling back the job's changes failed: ${error.message}` };
    throw error;
  }
}

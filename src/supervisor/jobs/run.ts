import { BelayError, explainSystemError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { plural } from "../../core/text.ts";
import type { Runtime } from "../runtime.ts";
import { changesOf } from "../workspace/diff.ts";
import { rollBack } from "../workspace/rollback.ts";
import { subjectOf } from "../workspace/timeline.ts";
import { runAttempt } from "./attempt.ts";
import { type Begun, beginAttempt } from "./begin.ts";
import { requireJob } from "./find.ts";
import type { JobRecord } from "./record.ts";
import { foresee, type Outcome, type Settled, settleAttempt, settleJob } from "./settle.ts";
import { freshKey, type Submission, submitJob } from "./submit.ts";
import { publishViews } from "./views.ts";
import type { Foreground } from "./watcher.ts";

/** How soon a job that waits for its provider notices that it was cancelled. */
const WAIT_POLL_MS = 500;

/** Submits a job and runs it in this process. */
export async function runJob(rt: Runtime, submission: Submission, foreground: Foreground): Promise<JobRecord> {
  const key = await freshKey(rt, submission.project);
  const begun = await rt.store.write(key, async (tx) => beginAttempt(rt, tx, await submitJob(rt, tx, key, submission)));
  return drive(rt, begun, foreground);
}

/** Runs attempts until the job is no longer queued. */
export async function drive(rt: Runtime, first: Begun, foreground: Foreground): Promise<JobRecord> {
  const { watcher } = foreground;
  try {
    for (let begun: Begun | null = first; begun; ) {
      const current = begun;
      await publishViews(rt, first.job, watcher);
      const { job, entries } = await runAttempt(rt, current, foreground, (outcome) => conclude(rt, current, outcome));
      if (job.status.state === "queued") watcher.entries(entries);
      begun = await nextAttempt(rt, job, foreground);
    }
    return await publishViews(rt, first.job, watcher);
  } catch (cause) {
    const error = explainSystemError(cause);
    if (!(error instanceof BelayError) || error.code === "lease_lost") throw error;
    throw new BelayError(
      error.code,
      `${error.message} The agent was stopped; \`belay resume ${first.job.id}\` carries on.`,
      { cause },
    );
  }
}

async function conclude(rt: Runtime, { job, attempt }: Begun, outcome: Outcome): Promise<Settled> {
  const { rollback } = await rt.store.read((tx) => foresee(rt, tx, job, outcome));
  const final = rollback ? { ...outcome, ...(await rollBackAll(rt, job)) } : outcome;
  return rt.store.write(job, (tx) => settleAttempt(rt, tx, job, attempt.number, final));
}

/** The job is on its way to a person either way, so a rollback that fails is escalated by saying so there. */
async function rollBackAll(rt: Runtime, job: Job): Promise<Partial<Outcome>> {
  try {
    const { conflicts } = await rollBack(rt, subjectOf(job), { scope: "task_start" }, async () => true);
    const kept = conflicts.length > 0 ? `, except ${plural(conflicts.length, "path")} that someone else changed` : "";
    const rolledBack = `The job's changes were rolled back${kept}; \`belay rollback ${job.id} --undo\` brings them back.`;
    return { rolledBack, changes: await changesOf(rt, subjectOf(job)) };
  } catch (error) {
    if (error instanceof BelayError) return { rolledBack: `Rolling back the job's changes failed: ${error.message}` };
    throw error;
  }
}

/** Null once the job is not this process's to go on with. The time to wait is stored, and is not the job's time. */
async function nextAttempt(rt: Runtime, settled: Job, { signal, watcher }: Foreground): Promise<Begun | null> {
  if (settled.status.state !== "queued") return null;
  if (settled.status.turn.notBeforeMs) await publishViews(rt, settled, watcher);
  for (;;) {
    const next = await rt.store.write(settled, async (tx) => {
      const job = await requireJob(tx, settled);
      if (job.status.state !== "queued") return null;
      if (signal.aborted)
        return settleJob(rt, tx, job, { state: "cancelled", reason: `Cancelled by ${signal.reason}.` }).then(
          () => null,
        );
      const waitMs = (job.status.turn.notBeforeMs ?? 0) - rt.clock.nowMs();
      return waitMs > 0 ? waitMs : beginAttempt(rt, tx, job);
    });
    if (typeof next !== "number") return next;
    await rt.clock.sleep(Math.min(next, WAIT_POLL_MS), signal);
  }
}

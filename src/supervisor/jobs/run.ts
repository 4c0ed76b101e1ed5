import { BelayError } from "../../core/errors.ts";
import type { Runtime } from "../runtime.ts";
import { runAttempt } from "./attempt.ts";
import { type Begun, beginAttempt } from "./begin.ts";
import type { JobRecord } from "./record.ts";
import { settleAttempt } from "./settle.ts";
import { freshKey, type Submission, submitJob } from "./submit.ts";
import { publishViews } from "./views.ts";
import type { Foreground } from "./watcher.ts";

/** Submits a job and runs it in this process. */
export async function runJob(rt: Runtime, submission: Submission, foreground: Foreground): Promise<JobRecord> {
  const key = await freshKey(rt, submission.project);
  const begun = await rt.store.write(key, async (tx) => beginAttempt(rt, tx, await submitJob(rt, tx, key, submission)));
  return drive(rt, begun, foreground);
}

export async function drive(rt: Runtime, begun: Begun, foreground: Foreground): Promise<JobRecord> {
  const { job, attempt } = begun;
  try {
    await publishViews(rt, job, foreground.watcher);
    const outcome = await runAttempt(rt, begun, foreground);
    await rt.store.write(job, (tx) => settleAttempt(rt, tx, job, attempt.number, outcome));
    return await publishViews(rt, job, foreground.watcher);
  } catch (error) {
    if (!(error instanceof BelayError) || error.code === "lease_lost") throw error;
    const next = `The agent was stopped; \`belay resume ${job.id}\` carries on.`;
    throw new BelayError(error.code, `${error.message} ${next}`, { cause: error });
  }
}

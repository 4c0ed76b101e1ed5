import type { InstalledHookEvent } from "../../../agents/installed-hooks.ts";
import { policyFor } from "../../../config/policy.ts";
import { locateProject } from "../../../config/project.ts";
import { hasCode } from "../../../core/errors.ts";
import type { Ending, Job } from "../../../core/job.ts";
import { updateLiveAttempt } from "../../../store/attempts.ts";
import { findConversation, saveConversation } from "../../../store/conversations.ts";
import { configOf } from "../../config.ts";
import { freshKey, requireJob } from "../../find-job.ts";
import { beginAttempt } from "../../jobs/begin.ts";
import { settleAttempt } from "../../jobs/settle.ts";
import { submitJob } from "../../jobs/submit.ts";
import { publishViews } from "../../jobs/views.ts";
import type { Runtime } from "../../runtime.ts";
import { withJobSecrets } from "../../secrets.ts";
import { changesOf } from "../../workspace/diff.ts";
import { snapshotOwnerOf } from "../../workspace/timeline.ts";

/**
 * Makes a job of a prompt, and freezes its policy. This is the only hook that reads the settings or looks for `.env`
 * files.
 */
export async function startTask(
  shared: Runtime,
  key: string,
  agent: string,
  hook: InstalledHookEvent,
  prompt: string,
): Promise<{ rt: Runtime; job: Job }> {
  const { name, root } = await locateProject(hook.cwd);
  const policy = { ...policyFor(configOf(root), { target: { lane: agent }, limits: {} }), checks: [] };
  const rt = await withJobSecrets(shared, { workspace: root, worktree: null, policy });
  const job = await freshKey(rt, name);
  const started = await rt.store.write({ project: "", id: key }, async (tx) => {
    const conversation = await findConversation(tx, key);
    // Several calls may arrive at once with no prompt before them. They all join the job that the first call started.
    const current = conversation && (await requireJob(tx, conversation.job));
    if (current?.status.state === "running") return current;
    const submitted = await submitJob(rt, tx, job, { project: name, workspace: root, prompt, policy });
    const begun = await beginAttempt(rt, tx, {
      ...submitted,
      status: { state: "queued", why: { cause: "by_hand", message: null } },
    });
    if (begun.type !== "begun") throw new Error("A task that a person started is always admitted.");
    await updateLiveAttempt(tx, job, begun.attempt.number, { conversation: hook.conversation });
    // What the conversation used before this prompt is not this task's.
    await saveConversation(tx, key, {
      job,
      cursor: hook.usage(conversation?.cursor ?? null).cursor,
      writing: [],
      lastSeenMs: rt.clock.nowMs(),
      envFiles: rt.envFiles?.found,
    });
    return begun.job;
  });
  return { rt, job: started };
}

export async function endTask(
  rt: Runtime,
  job: Job,
  ending: Ending,
  answer: string | null,
  aliveUntilMs?: number,
): Promise<void> {
  const changes = await changesOf(rt, snapshotOwnerOf(job), aliveUntilMs).catch(() => null);
  try {
    await rt.store.write(job, (tx) => settleAttempt(rt, tx, job, 1, { ending, answer, checks: [], changes }));
  } catch (error) {
    // Another hook has already ended the attempt.
    if (!hasCode(error, "lease_lost")) throw error;
  }
  await publishViews(rt, job, { trouble: () => {} });
}

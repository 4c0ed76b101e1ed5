// A task of an agent started by hand, as the store has it.
import type { HookOrigin } from "../../../agents/hooks.ts";
import { policyFor } from "../../../config/policy.ts";
import { locateProject, type Project } from "../../../config/project.ts";
import { hasCode } from "../../../core/errors.ts";
import type { Attempt, Ending, Job } from "../../../core/job.ts";
import { below } from "../../../core/paths.ts";
import { isByHand } from "../../../core/run-mode.ts";
import { listAttempts, updateLiveAttempt } from "../../../store/attempts.ts";
import { findConversation, saveConversation } from "../../../store/conversations.ts";
import { configOf } from "../../config.ts";
import { freshKey, requireJob } from "../../find-job.ts";
import { beginAttempt } from "../../jobs/begin.ts";
import { reconcile } from "../../jobs/reconcile.ts";
import { settleAttempt } from "../../jobs/settle.ts";
import { submitJob } from "../../jobs/submit.ts";
import { publishViews } from "../../jobs/views.ts";
import type { Runtime } from "../../runtime.ts";
import { recallReplacedSecrets, withJobSecrets } from "../../secrets.ts";
import { changesOf } from "../../workspace/diff.ts";
import { snapshotOwnerOf } from "../../workspace/timeline.ts";
import type { ByHandAgent } from "./agent.ts";

interface StoredTask {
  job: Job;
  attempt: Attempt;
  /** See `ByHandConversation`. */
  holders: readonly string[];
}

export interface OpenTask extends StoredTask {
  /** Knows the job's secrets. */
  rt: Runtime;
  /** Its conversation's key in the store. */
  key: string;
}

/** Makes a job of a prompt, under the settings as they are now. */
export async function submitTask(
  shared: Runtime,
  key: string,
  agent: ByHandAgent,
  { conversation, cwd }: HookOrigin,
  prompt: string,
): Promise<OpenTask> {
  const { name, root } = await projectOf(shared, key, cwd);
  const policy = { ...policyFor(configOf(root, shared.env), { target: { lane: agent.name }, limits: {} }), checks: [] };
  const rt = await withJobSecrets(shared, { workspace: root, worktree: null, policy });
  // Nothing else may ever end the tasks of agents that died together with their supervisors, as in a power cut.
  await reconcile(rt, name, { trouble: (text) => rt.log(text, null) }, (_, attempt) => !isByHand(attempt.why));
  const job = await freshKey(rt, name);
  return rt.store.write({ project: "", id: key }, async (tx) => {
    const submitted = await submitJob(rt, tx, job, { project: name, workspace: root, prompt, policy });
    const begun = await beginAttempt(rt, tx, {
      ...submitted,
      status: { state: "queued", why: { cause: "by_hand", message: null } },
    });
    if (begun.type !== "begun") throw new Error("A task that a person started is always admitted.");
    const change = { conversation, supervisor: { ...begun.attempt.supervisor, ...agent.process } };
    await updateLiveAttempt(tx, job, begun.attempt.number, change);
    await saveConversation(tx, key, { job, holders: [] });
    return { rt, key, job: begun.job, attempt: { ...begun.attempt, ...change }, holders: [] };
  });
}

/** An agent that has changed into a nested repository still works for the project around it. */
async function projectOf(rt: Runtime, key: string, cwd: string): Promise<Project> {
  const here = await locateProject(cwd);
  const last = (await findLatestTask(rt, key))?.job;
  const isNested = last && here.name !== last.project && below(last.workspace, here.root) !== null;
  return isNested ? { name: last.project, root: last.workspace } : here;
}

export function findLatestTask(rt: Runtime, key: string): Promise<StoredTask | null> {
  return rt.store.read(async (tx) => {
    const conversation = await findConversation(tx, key);
    if (!conversation) return null;
    const [attempt] = await listAttempts(tx, conversation.job);
    return attempt ? { job: await requireJob(tx, conversation.job), attempt, holders: conversation.holders } : null;
  });
}

export async function takeUpTask(shared: Runtime, key: string, stored: StoredTask): Promise<OpenTask> {
  const rt = await withJobSecrets(shared, stored.job);
  await recallReplacedSecrets(rt, stored.job);
  return { ...stored, rt, key };
}

/** What changed after `aliveUntilMs` is the person's work, even if a call never reported its end. */
export async function settleTask(
  { rt, job, attempt }: OpenTask,
  ending: Ending,
  answer: string | null,
  aliveUntilMs: number | undefined,
): Promise<void> {
  const changes = await changesOf(rt, snapshotOwnerOf(job), aliveUntilMs).catch(() => null);
  const outcome = { ending, answer, checks: [], changes };
  try {
    await rt.store.write(job, (tx) => settleAttempt(rt, tx, job, attempt.number, outcome));
  } catch (error) {
    // Another process has ended the attempt already.
    if (!hasCode(error, "lease_lost")) throw error;
  }
  await publishViews(rt, job, { trouble: (text) => rt.log(text, null) });
}

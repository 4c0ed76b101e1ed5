import { existsSync } from "node:fs";
import type { Config } from "../../config/load.ts";
import { withCurrentSandbox } from "../../config/policy.ts";
import { approvalRecord } from "../../core/approval-record.ts";
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import { chosenOption } from "../../core/handoff/choose.ts";
import { type Action, type Amendment, type GoingOn, goesOn } from "../../core/handoff/handoff.ts";
import { requeue } from "../../core/handoff/requeue.ts";
import type { Job, JobKey } from "../../core/job.ts";
import { overriding, type Policy } from "../../core/policy.ts";
import type { Grade } from "../../core/risk/judge.ts";
import { runModeOf } from "../../core/run-mode.ts";
import { isPrepared } from "../../host/worktrees/notes.ts";
import { approvalsOfJob, liftDenials } from "../../store/approvals.ts";
import { listAttempts } from "../../store/attempts.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import { updateJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { decide } from "../approvals/decide.ts";
import { writeAudit } from "../audit/write.ts";
import { configOf } from "../config.ts";
import { requireJob } from "../find-job.ts";
import { budgetOfJob } from "../jobs/ancestors.ts";
import { screenJob } from "../jobs/begin.ts";
import { cancelJob } from "../jobs/cancel.ts";
import { reclaim } from "../jobs/reclaim.ts";
import type { JobRecord } from "../jobs/record.ts";
import { restore } from "../jobs/restore.ts";
import { keepMessage } from "../jobs/send-message.ts";
import { settleJob } from "../jobs/settle.ts";
import { publishViews } from "../jobs/views.ts";
import type { Runtime } from "../runtime.ts";
import { withJobSecrets } from "../secrets.ts";
import { commitWork } from "../workspace/commit-worktree.ts";
import { asPreviewed, remarksOn } from "../workspace/rollback.ts";
import { snapshotOwnerOf } from "../workspace/timeline.ts";
import type { RunControls } from "./controls.ts";
import { runUntilSettled } from "./run.ts";

/** How a person resumes a job: with an option of its handoff, with changes of their own, or with both. */
interface Choice extends Amendment {
  /** A letter, or one for each problem, as in `A,C`. */
  option?: string | undefined;
  /** The highest risk of an option that this person may choose. */
  maxGrade?: Grade | undefined;
  /** Leave the job for a worker to run. */
  queue?: boolean | undefined;
  /**
   * The job's `updatedAtMs` when the person read it. If the job has changed since, a letter may name another option.
   */
  seenAtMs?: number | undefined;
  /** For an option that rolls back: the digest of the preview that the person saw. */
  confirm?: string | undefined;
  /** For an option that rolls back: the paths to leave as they are. */
  keep?: readonly string[] | undefined;
}

/** The only way in which a job gains budget. */
export async function resumeJob(
  shared: Runtime,
  key: JobKey,
  choice: Choice,
  controls: RunControls,
): Promise<JobRecord> {
  await reclaim(shared, key);
  const rt = await withJobSecrets(shared, await shared.store.read((tx) => requireJob(tx, key)));
  if (choice.message === undefined && (await stillWaits(rt, key, controls)))
    return publishViews(rt, key, controls.watcher);
  const chosen = await rt.store.read(async (tx) => {
    const job = await requireJob(tx, key);
    return { job, action: actionOf(job, choice) };
  });
  if (choice.keep?.length && chosen.action.type !== "rollback")
    throw new BelayError("bad_usage", "--keep goes only with an option that rolls the job back.");
  const remarks = chosen.action.type === "rollback" ? await rollBackAll(rt, chosen.job, choice, controls) : [];
  const accepted = chosen.action.type === "accept" ? await commitWork(rt, chosen.job) : null;
  const settings = goesOn(chosen.action) ? settingsNow(rt, chosen.job, controls.watcher) : null;
  const queues = choice.queue || runModeOf(chosen.job).kind === "library";
  const isQueued = await rt.store.write(key, async (tx) => {
    const job = await requireJob(tx, key);
    const action = actionOf(job, choice);
    if (goesOn(action))
      return queueAgain(rt, tx, { ...job, policy: settings ? withSettings(job, settings) : job.policy }, action, {
        ...choice,
        queue: queues,
      });
    await writeAudit(rt, tx, key, [
      { type: "job.resumed", by: rt.actor, action, limits: job.policy.budget.limits, comment: choice.message },
    ]);
    const reason =
      action.type === "rollback"
        ? [`Rolled back by ${rt.actor}; \`belay rollback ${key.id} --undo\` brings the changes back.`, ...remarks].join(
            " ",
          )
        : `Cancelled by ${rt.actor}.`;
    await settleJob(rt, tx, accepted ?? job, accepted ? { state: "done" } : { state: "cancelled", reason });
    return false;
  });
  if (isQueued && !queues) return runUntilSettled(rt, key, controls);
  return isQueued || accepted ? publishViews(rt, key, controls.watcher) : cancelJob(rt, key, controls.watcher);
}

/** Null for settings that come from a commit, and for those that are gone or broken. The job then keeps what it has. */
function settingsNow(rt: Runtime, { policy, worktree }: Job, watcher: RunControls["watcher"]): Config | null {
  const { root, ref } = policy.source;
  if (ref !== null || !existsSync(root)) return null;
  try {
    return configOf(root, rt.env);
  } catch (error) {
    if (!hasCode(error, "bad_config") || (worktree && !isPrepared(worktree))) throw error;
    watcher.trouble(`${messageOf(error)} The job goes on with the settings that it had.`);
    return null;
  }
}

/** A set-up that failed can only be mended in the settings, so a folder that is yet to be prepared takes them afresh. */
function withSettings({ worktree, policy, ancestors }: Job, config: Config): Policy {
  const current = ancestors.length > 0 ? policy : withCurrentSandbox(policy, config);
  if (!worktree || isPrepared(worktree)) return current;
  return { ...current, worktree: { ...config.worktree, folder: policy.worktree.folder } };
}

/** Returns what the person should know of it. */
async function rollBackAll(rt: Runtime, job: Job, choice: Choice, { watcher }: RunControls): Promise<string[]> {
  const confirm = choice.confirm === undefined ? async () => true : asPreviewed(choice.confirm);
  const report = await restore(rt, snapshotOwnerOf(job), { scope: "task_start", keep: choice.keep }, confirm, (text) =>
    watcher.trouble(text),
  );
  // `restore` skips `confirm` when there is nothing to do. The job is about to be cancelled, so check the preview
  // anyway.
  if (!report.applied) await confirm(report);
  return remarksOn(report).map((remark) => rt.secrets.redact(remark));
}

/** Queues the job again. A refusal is thrown, which leaves the job as it was. */
async function queueAgain(rt: Runtime, tx: Tx, job: Job, action: GoingOn, choice: Choice): Promise<true> {
  const state = await loadJobGuard(tx, job);
  // Once a person adds to a child's budget, its ancestors' limits no longer apply. It keeps what it had left, plus the
  // extra.
  const frees = job.ancestors.length > 0 && (action.extra?.tokens !== undefined || action.extra?.cost !== undefined);
  const { limits } = await budgetOfJob(tx, job, state);
  const budget = frees ? ({ ...job.policy.budget, limits, independent: true } as const) : job.policy.budget;
  const overridden = overriding(frees ? { tokens: limits.tokens, cost: limits.cost } : {}, job.policy.overridden);
  const queued = {
    ...requeue(
      { ...job, policy: { ...job.policy, budget, overridden } },
      action,
      state.spend,
      (await listAttempts(tx, job)).at(-1),
    ),
    foregroundProcess: choice.queue ? null : rt.launcher.self(),
    updatedAtMs: rt.clock.nowMs(),
  };
  await updateJob(tx, queued);
  await writeAudit(rt, tx, job, [{ type: "job.resumed", by: rt.actor, action, limits: queued.policy.budget.limits }]);
  await screenJob(rt, tx, queued);
  if (choice.message === undefined) return true;
  await liftDenials(tx, job);
  await keepMessage(rt, tx, job, choice.message);
  return true;
}

/**
 * Asks the person about the job's pending requests, and returns whether it still waits. Launching the agent only to
 * hold the same call again would waste tokens.
 */
async function stillWaits(rt: Runtime, key: JobKey, { ask, signal }: RunControls): Promise<boolean> {
  const waits = async (): Promise<boolean> =>
    (await rt.store.read((tx) => requireJob(tx, key))).status.state === "waiting";
  if (!(await waits())) return false;
  for (const approval of await rt.store.read((tx) => approvalsOfJob(tx, key))) {
    const decision =
      approval.status.state === "pending" && (await ask?.(approvalRecord(approval, rt.clock.nowMs()), signal));
    if (decision) await decide(rt, approval, { terminal: true }, decision);
  }
  return waits();
}

function actionOf(job: Job, { option, message, extra, model, seenAtMs, maxGrade }: Choice): Action {
  const { id, status } = job;
  if (seenAtMs !== undefined && seenAtMs !== job.updatedAtMs)
    throw new BelayError("refused", `Job ${id} has moved on since you looked, and is ${status.state}. Look again.`);
  if (status.state === "running")
    throw new BelayError("bad_usage", `Job ${id} is still running. Follow it with \`belay logs ${id} --follow\`.`);
  if (status.state === "done")
    throw new BelayError("bad_usage", `Job ${id} is done. Give it more to do with \`belay tell ${id} "…"\`.`);
  if (model && !runModeOf(job).seesCalls)
    throw new BelayError("bad_usage", `Job ${id} is a plain program, which has no model. Leave out --model.`);
  if (option === undefined) return { type: "continue", message, extra, model };

  const { action, risk } = chosenOption(id, status.state === "blocked" ? status.handoff : { items: [] }, option);
  if (maxGrade && risk > maxGrade)
    throw new BelayError("denied", `You may decide up to ${maxGrade}, and option ${option} is ${risk}.`);
  if (!goesOn(action)) return action;
  const messages = [action.message, message].filter(Boolean).join("\n\n");
  return {
    ...action,
    message: messages || undefined,
    extra: { ...action.extra, ...extra },
    model: model ?? action.model,
  };
}

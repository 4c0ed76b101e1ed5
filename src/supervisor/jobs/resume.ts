import { agentOf } from "../../agents/index.ts";
import { BelayError } from "../../core/errors.ts";
import { type Action, type Amendment, letteredOptions } from "../../core/handoff/handoff.ts";
import { requeue } from "../../core/handoff/requeue.ts";
import type { Job, JobKey } from "../../core/job.ts";
import { approvalsOfJob, updateApproval } from "../../store/approvals.ts";
import { listAttempts } from "../../store/attempts.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import type { Tx } from "../../store/tables.ts";
import { decide } from "../approvals/decide.ts";
import { approvalRecord } from "../approvals/list.ts";
import { record } from "../audit/record.ts";
import { reclaim } from "../recovery/reclaim.ts";
import { restore } from "../recovery/restore.ts";
import type { Runtime } from "../runtime.ts";
import { subjectOf } from "../workspace/timeline.ts";
import { beginAttempt } from "./begin.ts";
import { requireJob } from "./find.ts";
import type { JobRecord } from "./record.ts";
import { drive } from "./run.ts";
import { settleJob } from "./settle.ts";
import { publishViews } from "./views.ts";
import type { Foreground } from "./watcher.ts";

/** A handoff's option, a person's own changes, or the first amended by the second. */
export interface Choice extends Amendment {
  option?: string | undefined;
}

/** The only way in which a job gains budget. */
export async function resumeJob(rt: Runtime, key: JobKey, choice: Choice, foreground: Foreground): Promise<JobRecord> {
  await reclaim(rt, key);
  if (choice.message === undefined && (await stillWaits(rt, key, foreground)))
    return publishViews(rt, key, foreground.watcher);
  const chosen = await rt.store.read(async (tx) => {
    const job = await requireJob(tx, key);
    return { job, action: actionOf(job, choice) };
  });
  if (chosen.action.type === "rollback") {
    const report = await restore(rt, subjectOf(chosen.job), { scope: "task_start" }, async () => true);
    for (const { path } of report.conflicts)
      foreground.watcher.trouble(`${path} was kept as it is, because someone else changed it.`);
  }
  const begun = await rt.store.write(key, async (tx) => {
    const job = await requireJob(tx, key);
    const action = actionOf(job, choice);
    if (action.type === "continue" || action.type === "reroute") {
      const last = (await listAttempts(tx, key)).at(-1)?.turn;
      const queued = requeue(job, action, (await loadJobGuard(tx, key)).spend, last);
      await record(rt, tx, key, [{ type: "job.resumed", by: rt.actor, action, limits: queued.policy.budget.limits }]);
      if (choice.message !== undefined) await liftDenials(tx, key);
      return beginAttempt(rt, tx, queued);
    }
    await record(rt, tx, key, [{ type: "job.resumed", by: rt.actor, action, limits: job.policy.budget.limits }]);
    const reason =
      action.type === "rollback"
        ? `Rolled back by ${rt.actor}; \`belay rollback ${key.id} --undo\` brings the changes back.`
        : `Cancelled by ${rt.actor}.`;
    await settleJob(rt, tx, job, action.type === "accept" ? { state: "done" } : { state: "cancelled", reason });
    return null;
  });
  return begun ? drive(rt, begun, foreground) : publishViews(rt, key, foreground.watcher);
}

/** Launching the agent only to hold the same call again would spend tokens, so its requests are put to the person first. */
async function stillWaits(rt: Runtime, key: JobKey, { ask, signal }: Foreground): Promise<boolean> {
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

/** A person's new words may ask for the very thing that was denied, so the agent may ask again. */
async function liftDenials(tx: Tx, key: JobKey): Promise<void> {
  for (const each of await approvalsOfJob(tx, key)) {
    if (each.status.state === "denied")
      await updateApproval(tx, { ...each, status: { ...each.status, stands: false } });
  }
}

function actionOf(job: Job, { option, message, extra, model }: Choice): Action {
  const { id, status, policy } = job;
  if (status.state === "running")
    throw new BelayError("bad_usage", `Job ${id} is still running. Follow it with \`belay logs ${id} --follow\`.`);
  if (status.state === "done")
    throw new BelayError("bad_usage", `Job ${id} is done. Start another with \`belay run\`.`);
  if (model && agentOf(policy.lane).isPlain(policy.lane))
    throw new BelayError("bad_usage", `Job ${id} is a plain program, which has no model. Leave out --model.`);
  if (option === undefined) return { type: "continue", message, extra, model };

  const options = status.state === "blocked" ? letteredOptions(status.handoff).flat() : [];
  const action = options.find(({ letter }) => letter === option.toUpperCase().replace(/^OPTION_/, ""))?.action;
  if (!action) {
    const letters = options.map(({ letter }) => letter).join(", ");
    throw new BelayError(
      "bad_usage",
      `Job ${id} has no option ${option}. ${letters ? `Choose one of: ${letters}.` : "Resume it without --option."}`,
    );
  }
  if (action.type !== "continue" && action.type !== "reroute") return action;
  const messages = [action.message, message].filter(Boolean).join("\n\n");
  return {
    ...action,
    message: messages || undefined,
    extra: { ...action.extra, ...extra },
    model: model ?? action.model,
  };
}

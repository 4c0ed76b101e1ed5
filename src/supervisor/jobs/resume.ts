import { agentOf } from "../../agents/index.ts";
import { BelayError } from "../../core/errors.ts";
import { type Action, type Amendment, letteredOptions } from "../../core/handoff/handoff.ts";
import { requeue } from "../../core/handoff/requeue.ts";
import type { Job, JobKey } from "../../core/job.ts";
import { clearThreadGuards, loadJobGuard } from "../../store/guard-states.ts";
import { record } from "../audit/record.ts";
import { reclaim } from "../recovery/reclaim.ts";
import type { Runtime } from "../runtime.ts";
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
  const begun = await rt.store.write(key, async (tx) => {
    const job = await requireJob(tx, key);
    const action = actionOf(job, choice);
    if (action.type === "cancel") {
      await settleJob(rt, tx, job, { state: "cancelled", reason: `Cancelled by ${rt.actor}.` });
      return null;
    }
    const queued = requeue(job, action, (await loadJobGuard(tx, key)).spend);
    await record(rt, tx, key, [{ type: "job.resumed", by: rt.actor, action, limits: queued.policy.budget.limits }]);
    await clearThreadGuards(tx, key);
    return beginAttempt(rt, tx, queued);
  });
  return begun ? drive(rt, begun, foreground) : publishViews(rt, key, foreground.watcher);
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
  if (action.type === "cancel") return action;
  const messages = [action.message, message].filter(Boolean).join("\n\n");
  return {
    ...action,
    message: messages || undefined,
    extra: { ...action.extra, ...extra },
    model: model ?? action.model,
  };
}

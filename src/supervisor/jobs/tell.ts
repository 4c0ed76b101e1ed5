import { type Amounts, extend } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import type { Job, JobKey, Supervisor } from "../../core/job.ts";
import { overriding } from "../../core/policy.ts";
import { currentRunMode, isPlainProgram, runModeOf } from "../../core/run-mode.ts";
import { formatCount } from "../../core/text.ts";
import { liftDenials } from "../../store/approvals.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import { updateJob } from "../../store/jobs.ts";
import { undeliveredMessages } from "../../store/messages.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { withJobSecrets } from "../secrets.ts";
import { lockAncestors } from "./ancestors.ts";
import { screenJob } from "./begin.ts";
import { sendMessage } from "./send-message.ts";

/** Claude Code gives its model only a short preview of a hook's text that is longer than 10,000 characters. */
const MAX_UNDELIVERED_CHARS = 9000;

export interface Telling {
  text: string;
  /** The job that tells. Otherwise it is a person. */
  lead?: Job | undefined;
  /** More budget for a follow-up, which only a person can give. */
  extra?: Amounts | undefined;
  /** The command that will run a follow-up. Otherwise a worker does. */
  foregroundProcess?: Supervisor | undefined;
}

export interface Told {
  /** The job was done, and is queued again. */
  isFollowUp: boolean;
  /** When the job will get the message, as a sentence. */
  note: string;
}

/** Stores a message for a job. A refusal is thrown, and nothing is stored then. */
export async function tellJob(shared: Runtime, key: JobKey, telling: Telling): Promise<Told> {
  const { lead, extra = {} } = telling;
  const text = telling.text.trim();
  if (!text) throw new BelayError("bad_usage", `The message is empty. Give it in quotes: belay tell ${key.id} "…"`);
  const rt = await withJobSecrets(shared, await shared.store.read((tx) => requireJob(tx, key)));
  return rt.store.writeDurably(key, async (tx) => {
    const job = await requireJob(tx, key);
    const isFollowUp = job.status.state === "done";
    refuseUnreachable(job);
    if (!isFollowUp && Object.keys(extra).length > 0)
      throw new BelayError(
        "bad_usage",
        `Job ${job.id} is ${job.status.state}, and only a follow-up takes more budget here. Use \`belay resume\`.`,
      );
    await refuseTooLong(tx, job, text);
    await sendMessage(rt, tx, job, lead ? `job ${lead.id}` : rt.actor, text);
    if (!lead) await liftDenials(tx, job);
    if (isFollowUp) await queueFollowUp(rt, tx, job, telling);
    return { isFollowUp, note: noteOn(job) };
  });
}

function refuseUnreachable(job: Job): void {
  const { kind } = currentRunMode(job);
  if (kind === "by_hand")
    throw new BelayError(
      "refused",
      `Job ${job.id} is an agent that was started by hand. Type the message in its terminal.`,
    );
  if (kind === "library" && job.status.state === "done")
    throw new BelayError(
      "refused",
      `Job ${job.id} was a loop in a program, which has ended. Start another job from that program.`,
    );
}

async function refuseTooLong(tx: Tx, job: Job, text: string): Promise<void> {
  const waiting = (await undeliveredMessages(tx, job)).reduce(
    (sum, each) => sum + each.text.length + each.from.length,
    0,
  );
  if (waiting + text.length <= MAX_UNDELIVERED_CHARS) return;
  const limit = `The messages that wait for a job may have ${formatCount(MAX_UNDELIVERED_CHARS)} characters in all`;
  throw new BelayError("bad_usage", `${limit}. Put the text in a file, and tell the job to read that.`);
}

async function queueFollowUp(
  rt: Runtime,
  tx: Tx,
  job: Job,
  { lead, extra = {}, foregroundProcess }: Telling,
): Promise<void> {
  await lockAncestors(tx, job);
  const { policy } = job;
  const { spend } = await loadJobGuard(tx, job);
  const budget = extend(policy.budget, spend, extra);
  const queued: Job = {
    ...job,
    status: { state: "queued", why: { cause: "follow_up", message: null, ...(!lead && { byPerson: true }) } },
    routing: { ...job.routing, excluded: {} },
    policy: { ...policy, budget, overridden: overriding(extra, policy.overridden) },
    foregroundProcess: foregroundProcess ?? lead?.foregroundProcess ?? null,
    updatedAtMs: rt.clock.nowMs(),
  };
  await updateJob(tx, queued);
  const by = lead ? `job ${lead.id}` : rt.actor;
  await writeAudit(rt, tx, job, [
    { type: "job.resumed", by, action: { type: "continue", extra }, limits: budget.limits },
  ]);
  await screenJob(rt, tx, queued);
}

function noteOn(job: Job): string {
  const { id, status } = job;
  const isPlain = isPlainProgram(runModeOf(job));
  switch (status.state) {
    case "done":
      return `Job ${id} was done, and is queued again for a follow-up.`;
    case "running":
      if (isPlain) return `Job ${id} is a plain program. When it ends, it runs again with the message on stdin.`;
      return `Job ${id} gets the message with the result of its next step, or is resumed with it if it ends first.`;
    case "queued":
    case "waiting":
      return `Job ${id} is ${status.state}, and gets the message when it goes on.`;
    default:
      return `Job ${id} is ${status.state}, and gets the message when you resume it: belay resume ${id}`;
  }
}

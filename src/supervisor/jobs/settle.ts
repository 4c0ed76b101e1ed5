import { agentOf } from "../../agents/index.ts";
import { redactJson } from "../../core/audit/redact.ts";
import { describeEnding, type Ending, type Job, type JobStatus, reasonOf } from "../../core/job.ts";
import { nextStep } from "../../core/next-step.ts";
import { knownTokens } from "../../core/spend.ts";
import { listAttempts, updateLiveAttempt } from "../../store/attempts.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import { updateJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { record } from "../audit/record.ts";
import type { Runtime } from "../runtime.ts";

export interface Outcome {
  ending: Ending;
  answer: string | null;
}

/** Ends an attempt and moves the job on. It fails, and changes nothing, if the attempt has already been ended. */
export async function settleAttempt(rt: Runtime, tx: Tx, job: Job, number: number, outcome: Outcome): Promise<Job> {
  const { spend, attempt } = await loadJobGuard(tx, job);
  const end = redactJson(
    { atMs: rt.clock.nowMs(), ending: outcome.ending, calls: attempt.calls, lastCall: attempt.lastCall },
    rt.redact,
  );
  await updateLiveAttempt(tx, job, number, { end });
  await record(rt, tx, job, [
    { type: "attempt.ended", attempt: number, ending: end.ending.type, reason: describeEnding(end.ending) },
  ]);

  const { policy } = job;
  const agent = agentOf(policy.lane);
  const situation = {
    policy,
    spend,
    plain: agent.isPlain(policy.lane),
    strongerModel: agent.strongerModel(policy.lane.model),
  };
  const status = nextStep(end.ending, outcome.answer, await listAttempts(tx, job), situation);
  return settleJob(rt, tx, { ...job, answer: outcome.answer ?? job.answer }, redactJson(status, rt.redact));
}

export async function settleJob(rt: Runtime, tx: Tx, job: Job, status: JobStatus): Promise<Job> {
  const settled = { ...job, status, updatedAtMs: rt.clock.nowMs() };
  const { spend } = await loadJobGuard(tx, job);
  await updateJob(tx, settled);
  await record(rt, tx, job, [
    {
      type: "job.settled",
      state: status.state,
      reason: reasonOf(status),
      tokens: knownTokens(spend),
      time_ms: spend.timeMs,
    },
  ]);
  return settled;
}

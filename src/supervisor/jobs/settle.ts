import { agentOf } from "../../agents/index.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import { redactRecord } from "../../core/audit/redact.ts";
import {
  type Attempt,
  type CheckResult,
  describeEnding,
  type Ending,
  hasEnded,
  type Job,
  type JobStatus,
  reasonOf,
} from "../../core/job.ts";
import { type Climb, climb } from "../../core/ladder.ts";
import { lessonOf } from "../../core/lanes/outcome.ts";
import { RETRY_DEFERRED } from "../../core/lanes/route.ts";
import type { Lesson } from "../../core/lanes/routing.ts";
import { knownTokens } from "../../core/spend.ts";
import { approvalsOfJob, updateApproval } from "../../store/approvals.ts";
import { listAttempts, updateLiveAttempt } from "../../store/attempts.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import { updateJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { logLine } from "../audit/log.ts";
import { record } from "../audit/write.ts";
import { teachBreakers } from "../breakers/lane-outcome.ts";
import { notify } from "../notify/notify.ts";
import type { Runtime } from "../runtime.ts";
import { wakeWorker } from "./wake.ts";

export interface Outcome {
  ending: Ending;
  answer: string | null;
  checks: readonly CheckResult[];
  answeredAtMs?: number;
  /** Absent without snapshots. */
  changes?: Job["changes"];
  /** What became of a rollback that the settings asked for. */
  rolledBack?: string;
}

interface Settled {
  job: Job;
  entries: AuditEntry[];
}

function answerOf(rt: Runtime, { answer }: Outcome): string | null {
  return answer && rt.secrets.redactAnswer(answer);
}

/** Where the job would go if its open attempt ended so. It changes nothing. */
export async function foresee(
  rt: Runtime,
  tx: Tx,
  job: Job,
  outcome: Outcome,
): Promise<Climb & { attempt: Attempt & { end: object }; earlier: Attempt[] }> {
  const { spend, attempt: counted } = await loadJobGuard(tx, job);
  const nowMs = rt.clock.nowMs();
  const { redact } = rt.secrets;
  const end = redactRecord(
    {
      atMs: nowMs,
      ending: outcome.ending,
      checks: outcome.checks,
      answeredAtMs: outcome.answeredAtMs,
      calls: counted.calls,
      lastCall: counted.lastCall,
    },
    redact,
  );
  const earlier = await listAttempts(tx, job);
  const attempt = { ...(earlier.pop() as Attempt), end };
  // The ladder finds a failure's check by its command, so both must be redacted alike.
  const checks = job.policy.checks.map((check) => ({ ...check, command: redact(check.command) }));
  const policy = { ...job.policy, checks };
  const agent = agentOf(policy.lane);
  const situation = {
    policy,
    spend,
    plain: (!policy.lane.hooks && !job.session) || policy.lane.inProcess === true,
    foreground: job.attendant !== null,
    shut: job.routing.shut,
    strongerModel: agent.strongerModel(policy.lane.model),
    changedFiles: (outcome.changes ?? job.changes)?.count ?? null,
    rolledBack: outcome.rolledBack ?? null,
  };
  return {
    ...climb(
      {
        attempts: [...earlier, attempt],
        ending: end.ending,
        answer: answerOf(rt, outcome),
        approvals: await approvalsOfJob(tx, job),
        nowMs,
      },
      situation,
    ),
    attempt,
    earlier,
  };
}

/** Ends an attempt and moves the job on. It fails, and changes nothing, if the attempt has already been ended. */
export async function settleAttempt(rt: Runtime, tx: Tx, job: Job, number: number, outcome: Outcome): Promise<Settled> {
  const { attempt, earlier, ...climbed } = await foresee(rt, tx, job, outcome);
  const { status, shut = job.routing.shut } = climbed;
  const { ending } = attempt.end;
  const { cause } = attempt.turn;
  // How a peer fared says nothing of the job's own lane.
  const own = cause === "consult" ? earlier.findLast(({ turn }) => turn.cause !== "consult")?.end?.ending : ending;
  const lesson = cause === "by_hand" ? null : lessonOf(own ?? ending, climbed, job.policy.classes);
  await updateLiveAttempt(tx, job, number, { end: { ...attempt.end, lesson } });
  const ended = await record(rt, tx, job, [
    { type: "attempt.ended", attempt: attempt.ordinal, cause, ending: ending.type, reason: describeEnding(ending) },
  ]);
  const answer = (cause === "consult" ? null : answerOf(rt, outcome)) ?? job.answer;
  if (status.state === "queued" && status.turn.cause === "wait" && ending.type === "failed" && !ending.launch)
    logLine(rt, tx, job, RETRY_DEFERRED, { agent: attempt.lane, class: ending.failures[0]?.class });
  const next = { ...job, answer, changes: outcome.changes ?? job.changes, routing: { ...job.routing, shut } };
  // What the next attempt is told must stay exact: it may repeat a person's words, or a call that was approved.
  const stored = status.state === "queued" ? status : redactRecord(status, rt.secrets.redact);
  const settled = await settleJob(rt, tx, next, stored, lesson);
  return { job: settled.job, entries: [...ended, ...settled.entries] };
}

/** Without a lesson of its own, a job that stops gives back any probe that it holds. */
export async function settleJob(
  rt: Runtime,
  tx: Tx,
  unsettled: Job,
  status: JobStatus,
  lesson: Lesson | null = status.state === "queued" ? null : { type: "void" },
): Promise<Settled> {
  const attendant = status.state === "queued" ? unsettled.attendant : null;
  const taught = lesson ? await teachBreakers(rt, tx, unsettled, lesson) : unsettled;
  const job = { ...taught, status, attendant, updatedAtMs: rt.clock.nowMs() };
  const { spend } = await loadJobGuard(tx, job);
  await updateJob(tx, job);
  if (status.state === "queued") await wakeWorker(rt, tx, job, status.turn.notBeforeMs);
  if (hasEnded(status.state)) {
    const open = (await approvalsOfJob(tx, job)).filter((each) => each.status.state === "pending");
    for (const each of open) await updateApproval(tx, { ...each, status: { state: "withdrawn" } });
  }
  if (job.policy.notify?.length) {
    const byHand = (await listAttempts(tx, job)).at(-1)?.turn.cause === "by_hand";
    await notify(rt, tx, job.project, job.policy.notify, { type: "settled", job, byHand });
  }
  const entries = await record(rt, tx, job, [
    status.state === "queued"
      ? {
          type: "job.requeued",
          cause: status.turn.cause,
          message: status.turn.message,
          wait_ms: Math.max(0, (status.turn.notBeforeMs ?? 0) - job.updatedAtMs),
        }
      : {
          type: "job.settled",
          state: status.state,
          reason: reasonOf(status),
          tokens: knownTokens(spend),
          time_ms: spend.timeMs,
        },
  ]);
  return { job, entries };
}

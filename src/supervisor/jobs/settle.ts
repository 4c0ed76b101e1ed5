import { agentOf } from "../../agents/index.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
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
import { decideNext, type Transition } from "../../core/ladder.ts";
import { isReadyToLand, mayFinishMore } from "../../core/landing.ts";
import { laneOutcomeOf } from "../../core/lanes/outcome.ts";
import { RETRY_DEFERRED } from "../../core/lanes/route.ts";
import type { LaneOutcome } from "../../core/lanes/routing.ts";
import type { OriginalChecks } from "../../core/originals/findings.ts";
import { readReview } from "../../core/review.ts";
import { isByHand, isWork, purposeOf, runModeOf } from "../../core/run-mode.ts";
import { knownTokens } from "../../core/spend.ts";
import { approvalsOfJob, updateApproval } from "../../store/approvals.ts";
import { listAttempts, updateLiveAttempt } from "../../store/attempts.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import { jobsWithWorktree, updateJob } from "../../store/jobs.ts";
import { undeliveredMessages } from "../../store/messages.ts";
import type { Tx } from "../../store/tables.ts";
import { logLine } from "../audit/log.ts";
import { writeAudit } from "../audit/write.ts";
import { recordLaneOutcome } from "../breakers/lane-outcome.ts";
import { notify } from "../notify/notify.ts";
import type { Runtime } from "../runtime.ts";
import { wakeWorker } from "./wake.ts";

export interface AttemptOutcome {
  ending: Ending;
  answer: string | null;
  checks: readonly CheckResult[];
  originals?: OriginalChecks | undefined;
  checked?: string | undefined;
  answeredAtMs?: number;
  /** Absent without snapshots. */
  changes?: Job["changes"];
  sandbox?: Attempt["sandbox"];
  /** What became of a rollback that the settings asked for. */
  rolledBack?: string;
}

interface Settled {
  job: Job;
  entries: AuditEntry[];
}

function answerOf(rt: Runtime, { answer }: AttemptOutcome): string | null {
  return answer && rt.secrets.redactAnswer(answer);
}

/** The state that the job would move to if its open attempt ended with this outcome. Nothing is stored. */
export async function previewTransition(
  rt: Runtime,
  tx: Tx,
  job: Job,
  outcome: AttemptOutcome,
): Promise<Transition & { attempt: Attempt & { end: object }; earlier: Attempt[] }> {
  const { spend, attempt: counted } = await loadJobGuard(tx, job);
  const nowMs = rt.clock.nowMs();
  const { redact } = rt.secrets;
  const earlier = await listAttempts(tx, job);
  const open = earlier.pop() as Attempt;
  const answer = answerOf(rt, outcome);
  const end = redactRecord(
    {
      atMs: nowMs,
      ending: outcome.ending,
      checks: outcome.checks,
      originals: outcome.originals,
      checked: outcome.checked,
      review:
        purposeOf(open.why) === "review" && answer !== null
          ? readReview(answer, outcome.ending.type === "answered")
          : undefined,
      answeredAtMs: outcome.answeredAtMs,
      calls: counted.calls,
      lastCall: counted.lastCall,
    },
    redact,
  );
  const attempt = { ...open, end };
  // `decideNext` finds a failure's check by its command, so both commands must be redacted in the same way.
  const checks = job.policy.checks.map((check) => ({ ...check, command: redact(check.command) }));
  const policy = { ...job.policy, checks };
  const agent = agentOf(policy.lane);
  const situation = {
    policy,
    spend,
    mode: runModeOf(job),
    foreground: job.foregroundProcess !== null,
    excluded: job.routing.excluded,
    strongerModel: agent.strongerModel(policy.lane.model),
    changedFiles: (outcome.changes ?? job.changes)?.count ?? null,
    rolledBack: outcome.rolledBack ?? null,
  };
  return {
    ...decideNext(
      {
        attempts: [...earlier, attempt],
        ending: end.ending,
        answer,
        approvals: await approvalsOfJob(tx, job),
        hasMessages: (await undeliveredMessages(tx, job)).length > 0,
        nowMs,
      },
      situation,
    ),
    attempt,
    earlier,
  };
}

/** Ends an attempt and moves the job on. It fails, and changes nothing, if the attempt has already been ended. */
export async function settleAttempt(
  rt: Runtime,
  tx: Tx,
  job: Job,
  number: number,
  outcome: AttemptOutcome,
): Promise<Settled> {
  const { attempt, earlier, ...transition } = await previewTransition(rt, tx, job, outcome);
  const { status, excluded = job.routing.excluded } = transition;
  const { ending } = attempt.end;
  const { cause } = attempt.why;
  // A consult or a review runs on another lane, so the job's own lane is judged by the last attempt that did the work.
  const own = isWork(attempt) ? ending : earlier.findLast(isWork)?.end?.ending;
  const laneOutcome = isByHand(attempt.why) ? null : laneOutcomeOf(own ?? ending, transition, job.policy.classes);
  await updateLiveAttempt(tx, job, number, { end: { ...attempt.end, laneOutcome }, sandbox: outcome.sandbox });
  const { review } = attempt.end;
  const ended = await writeAudit(rt, tx, job, [
    ...(review ? [{ type: "review", lane: attempt.lane, ...review } as const] : []),
    { type: "attempt.ended", attempt: attempt.ordinal, cause, ending: ending.type, reason: describeEnding(ending) },
  ]);
  const answer = (isWork(attempt) ? answerOf(rt, outcome) : null) ?? job.answer;
  if (status.state === "queued" && status.why.cause === "wait" && ending.type === "failed" && !ending.launch)
    logLine(rt, tx, job, RETRY_DEFERRED, { agent: attempt.lane, class: ending.failures[0]?.class });
  const next = { ...job, answer, changes: outcome.changes ?? job.changes, routing: { ...job.routing, excluded } };
  // A queued status is not redacted. Its message must reach the agent exactly, as it may quote a person or an approved
  // call.
  const stored = status.state === "queued" ? status : redactRecord(status, rt.secrets.redact);
  const settled = await settleJob(rt, tx, next, stored, laneOutcome);
  return { job: settled.job, entries: [...ended, ...settled.entries] };
}

/**
 * Stores the job's new status. If the job stops with no `laneOutcome`, any breaker that it was probing is freed for
 * another job to probe.
 */
export async function settleJob(
  rt: Runtime,
  tx: Tx,
  unsettled: Job,
  status: JobStatus,
  laneOutcome: LaneOutcome | null = status.state === "queued" ? null : { type: "void" },
): Promise<Settled> {
  const foregroundProcess = status.state === "queued" ? unsettled.foregroundProcess : null;
  const counted = laneOutcome ? await recordLaneOutcome(rt, tx, unsettled, laneOutcome) : unsettled;
  const job = { ...counted, status, foregroundProcess, updatedAtMs: rt.clock.nowMs() };
  const { spend } = await loadJobGuard(tx, job);
  await updateJob(tx, job);
  if (status.state === "queued") await wakeWorker(rt, tx, job, status.why.notBeforeMs);
  if (hasEnded(status.state)) {
    const open = (await approvalsOfJob(tx, job)).filter((each) => each.status.state === "pending");
    for (const each of open) await updateApproval(tx, { ...each, status: { state: "withdrawn" } });
  }
  if (job.policy.notify.length) {
    const last = (await listAttempts(tx, job)).at(-1);
    const byHand = last !== undefined && isByHand(last.why);
    await notify(rt, tx, job.project, job.policy.notify, { type: "settled", job, byHand });
    await notifyOfBranches(rt, tx, job);
  }
  const entries = await writeAudit(rt, tx, job, [
    status.state === "queued"
      ? {
          type: "job.requeued",
          cause: status.why.cause,
          message: status.why.message,
          wait_ms: Math.max(0, (status.why.notBeforeMs ?? 0) - job.updatedAtMs),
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

/** Tells of all finished branches at once, when the last job that could add one has stopped. */
async function notifyOfBranches(
  rt: Runtime,
  tx: Tx,
  { project, worktree, ancestors, status, policy }: Job,
): Promise<void> {
  const isWanted = policy.notify.some(({ on }) => on.includes("ready"));
  if (!isWanted || !worktree || ancestors.length > 0 || status.state === "queued" || status.state === "cancelled")
    return;
  // Of two jobs that end together, each would otherwise see the other running.
  await tx.lock(project, PROJECT_CHAIN);
  const all = await jobsWithWorktree(tx, project);
  const jobs = all.filter(isReadyToLand);
  if (jobs.length > 0 && !mayFinishMore(all)) await notify(rt, tx, project, policy.notify, { type: "ready", jobs });
}

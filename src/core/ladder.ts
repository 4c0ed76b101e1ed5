import { type Approval, unheard } from "./approval.ts";
import { usedUp } from "./budget.ts";
import { overspent } from "./guard.ts";
import { agentBlock } from "./handoff/agent-block.ts";
import {
  handoffForAgent,
  handoffForDeletedTests,
  handoffForFailure,
  handoffForLoss,
  handoffForStop,
} from "./handoff/derive.ts";
import type { Handoff } from "./handoff/handoff.ts";
import type { Situation } from "./handoff/options.ts";
import { restartOf } from "./handoff/requeue.ts";
import { type Attempt, describeEnding, type Ending, type JobFailure, type JobStatus, type Turn } from "./job.ts";
import { detour } from "./lanes/leave-lane.ts";
import type { Routing } from "./lanes/routing.ts";
import { adviceMessage, approvalMessage, consultQuestion, retryMessage } from "./messages.ts";
import type { Check, Policy } from "./policy.ts";
import { nextStep, STRATEGIES, type Step } from "./recovery.ts";

export interface Climb {
  status: JobStatus;
  /** The tree is to be restored before a person gets the job. */
  rollback?: true;
  /** The job is leaving its lane, for now or for good. */
  shut?: Routing["shut"];
}

/** The attempt that has just ended, with the job's whole history, which ends with it. */
interface Ended {
  attempts: readonly Attempt[];
  ending: Ending;
  answer: string | null;
  approvals: readonly Approval[];
  nowMs: number;
}

/**
 * Where a job goes after an attempt: L1, back to the agent; L2, to a peer; L3, to a person.
 * All counts are read from the stored attempts, so a restart of the supervisor forgets none.
 */
export function climb(ended: Ended, situation: Situation): Climb {
  const { attempts, ending, answer } = ended;
  if (ending.type === "cancelled") return { status: { state: "cancelled", reason: ending.reason } };
  // A check may well fail for want of the very call that was held.
  const mayWait =
    ending.type === "failed" ? ending.failures.some(({ of }) => of === "check") : ending.type !== "stopped";
  const awaited = mayWait ? afterRequests(ended, situation) : null;
  if (awaited) return awaited;
  if (ending.type === "parked") return { status: { state: "failed", reason: describeEnding(ending) } };
  if (ending.type === "lost") return afterLoss(ended, situation);
  if (attempts.at(-1)?.turn.cause === "consult") return afterConsult(ended, situation);
  if (ending.type === "stopped") return blocked(handoffForStop(ending.stop, attempts, situation), ending);
  const items = agentBlock(answer ?? "", situation.plain);
  if (items.length > 0) return blocked(handoffForAgent(items, attempts, situation));
  if (ending.type === "answered") return { status: { state: "done" } };
  if (ending.type === "tests_deleted") return blocked(handoffForDeletedTests(ending, attempts, situation));
  return afterFailure(ended, ending, situation);
}

/** A job is not over while a request of its last attempt is open, or has an answer that the agent has not heard. */
function afterRequests({ attempts, approvals, ending }: Ended, situation: Situation): Climb | null {
  const sinceMs = attempts.at(-1)?.startedAtMs ?? 0;
  const decided = unheard(approvals, sinceMs);
  if (decided.length > 0) return queue({ cause: "approval", message: approvalMessage(decided) }, attempts, situation);
  const isOpen = ({ status, requestedAtMs }: Approval): boolean =>
    status.state === "pending" && (ending.type === "parked" || ending.type === "lost" || requestedAtMs >= sinceMs);
  return approvals.some(isOpen) ? { status: { state: "waiting" } } : null;
}

/** A job that itself brings its supervisor down must not do so for ever. */
const MAX_LOSSES = 5;

function afterLoss({ attempts, ending }: Ended, situation: Situation): Climb {
  const last = attempts.at(-1)?.turn;
  const losses = roundOf(attempts).filter(({ end }) => end?.ending.type === "lost").length;
  const mayRepeat = situation.policy.lane.hooks || situation.policy.lane.rerun || last?.cause === "consult";
  if (last?.cause !== "by_hand" && (!mayRepeat || losses >= MAX_LOSSES))
    return blocked(handoffForLoss(attempts, situation));
  if (situation.policy.lane.inProcess) return queue(restartOf(last), attempts, situation);
  // Whoever ran it in the foreground decides whether it goes on, not a worker that happens by later.
  if (situation.foreground || last?.cause === "by_hand")
    return { status: { state: "failed", reason: describeEnding(ending) } };
  return queue(restartOf(last), attempts, situation);
}

function afterFailure(ended: Ended, ending: Ending & { type: "failed" }, situation: Situation): Climb {
  const { policy } = situation;
  const once = situation.plain && !policy.lane.rerun;
  const step = ending.failures.length > 0 ? stepFor(ending.failures, ended.attempts, policy) : null;
  const shut = detour(ending, step, ended, situation);
  if (shut)
    return {
      ...queue({ cause: "wait", message: ended.attempts.at(-1)?.turn.message ?? null }, ended.attempts, situation),
      shut,
    };
  if (!step || ending.failures.every(({ of }) => once && of === "agent"))
    return { status: { state: "failed", reason: ending.reason } };
  const isOptional = (failure: JobFailure): boolean => checkOf(failure, policy)?.optional === true;
  if (step.action === "skip" || (once && ending.failures.every(isOptional))) return { status: { state: "done" } };
  if (once) return handOff(ended.attempts, situation);
  if (step.action === "retry") {
    const turn: Turn =
      step.waitMs === undefined
        ? {
            cause: "retry",
            message: retryMessage(ending.failures),
            fresh: ending.failures.some((each) => each.class === "context_overflow"),
          }
        : {
            cause: "wait",
            message: ended.attempts.at(-1)?.turn.message ?? null,
            notBeforeMs: ended.nowMs + step.waitMs,
          };
    return queue(turn, ended.attempts, situation);
  }
  const consulted = roundOf(ended.attempts).some(({ turn }) => turn.cause === "consult");
  if (step.toHuman || consulted || !policy.peer) return handOff(ended.attempts, situation);
  return queue({ cause: "consult", message: consultQuestion(ending.failures) }, ended.attempts, situation);
}

function afterConsult({ attempts, ending, answer }: Ended, situation: Situation): Climb {
  const failures = lastFailure(attempts)?.failures ?? [];
  if (ending.type !== "answered" || !answer) return outOfBudget(attempts, situation) ?? handOff(attempts, situation);
  return queue({ cause: "advice", message: adviceMessage(failures, answer) }, attempts, situation);
}

const SEVERITY = ["skip", "retry", "escalate", "rollback"];

/** The gravest of the steps that an attempt's failures call for. */
function stepFor(failures: readonly JobFailure[], attempts: readonly Attempt[], policy: Policy): Step {
  const round = roundOf(attempts);
  const errors = round.filter(({ turn }) => !["consult", "approval", "wait", "fallback"].includes(turn.cause)).length;
  // A provider that let work through in between has recovered, and its next fault is a new one.
  const waits =
    round.length -
    1 -
    Math.max(
      0,
      round.findLastIndex(({ turn, end }) => turn.cause !== "wait" || end?.calls),
    );
  const steps = failures.map((failure): Step => {
    if (failure.of === "script") return { action: "escalate" };
    const check = checkOf(failure, policy);
    const { strategy, threshold, onOpen } = check?.recovery ?? policy.recovery;
    const settings = {
      strategy: STRATEGIES[strategy],
      classes: policy.classes,
      onOpen: onOpen === "skip" && !check?.optional ? "escalate" : onOpen,
    } as const;
    return nextStep(failure, { errors, waits, open: errors >= threshold }, settings);
  });
  return steps.reduce((worst, step) => (SEVERITY.indexOf(step.action) > SEVERITY.indexOf(worst.action) ? step : worst));
}

function checkOf(failure: JobFailure, { checks }: Policy): Check | undefined {
  return checks.find(({ command }) => command === failure.check);
}

/** The attempts since a person last decided. */
function roundOf(attempts: readonly Attempt[]): readonly Attempt[] {
  return attempts.slice(
    Math.max(
      0,
      attempts.findLastIndex(({ turn }) => turn.cause === "resume"),
    ),
  );
}

function lastFailure(attempts: readonly Attempt[]): (Ending & { type: "failed" }) | null {
  const ending = attempts.findLast(({ turn }) => turn.cause !== "consult")?.end?.ending;
  return ending?.type === "failed" ? ending : null;
}

/** An agent that is out of budget is never told to continue. */
function queue(turn: Turn, attempts: readonly Attempt[], situation: Situation): Climb {
  return outOfBudget(attempts, situation) ?? { status: { state: "queued", turn } };
}

/** Null while some of every limit is left. */
function outOfBudget(attempts: readonly Attempt[], situation: Situation): Climb | null {
  const stop = overspent(usedUp(situation.policy.budget.limits, situation.spend));
  return stop ? blocked(handoffForStop(stop, attempts, situation), { type: "stopped", stop }) : null;
}

function handOff(attempts: readonly Attempt[], situation: Situation): Climb {
  const failure = lastFailure(attempts) ?? { reason: "The attempt failed.", failures: [] };
  // A check that fails leaves a person something to decide. A lack of evidence is simply the job's result.
  const isGap = (each: JobFailure): boolean =>
    each.of === "evidence" || checkOf(each, situation.policy)?.optional === true;
  const code = failure.failures.every(isGap) ? failure.failures.find((each) => each.code)?.code : undefined;
  const climbed: Climb = code
    ? { status: { state: "failed", code, reason: `${code}: ${failure.reason}` } }
    : blocked(handoffForFailure(failure, attempts, situation));
  const rollback =
    failure.failures.length > 0 && stepFor(failure.failures, attempts, situation.policy).action === "rollback";
  return rollback ? { ...climbed, rollback } : climbed;
}

function blocked(handoff: Handoff, ending?: Ending & { type: "stopped" }): Climb {
  return { status: { state: "blocked", signal: ending?.stop.signal ?? null, handoff } };
}

import { type Approval, unheard } from "./approval.ts";
import { usedUp } from "./budget.ts";
import { overspent } from "./guard.ts";
import { agentBlock } from "./handoff/agent-block.ts";
import {
  handoffForAgent,
  handoffForBentChecks,
  handoffForFailure,
  handoffForLoss,
  handoffForReview,
  handoffForStop,
} from "./handoff/derive.ts";
import type { Handoff } from "./handoff/handoff.ts";
import type { JobSituation } from "./handoff/options.ts";
import { restartOf } from "./handoff/requeue.ts";
import {
  type Attempt,
  type AttemptReason,
  describeEnding,
  type Ending,
  type JobFailure,
  type JobStatus,
} from "./job.ts";
import { leaveLane } from "./lanes/leave-lane.ts";
import type { Routing } from "./lanes/routing.ts";
import {
  adviceMessage,
  approvalMessage,
  bentChecksMessage,
  consultQuestion,
  findingsMessage,
  retryMessage,
} from "./messages.ts";
import type { Check, Policy } from "./policy.ts";
import { chooseRecovery, type RecoveryChoice, STRATEGIES } from "./recovery.ts";
import { isByHand, isOwnCode, isWork, purposeOf } from "./run-mode.ts";

/** A job that itself brings its supervisor down must not do so for ever. */
const MAX_LOSSES = 5;
/** From the mildest recovery to the most severe. */
const SEVERITY = ["skip", "retry", "escalate", "rollback"];

/** These attempts do not follow a failure of the agent's, so they use up none of its tries. */
const NOT_TRIES = ["consult", "approval", "wait", "fallback", "review", "findings", "message"];

export interface Transition {
  status: JobStatus;
  /** The job's changes are to be rolled back before a person gets the job. */
  rollback?: true;
  /** Set when the job leaves its lane, for now or for good. */
  excluded?: Routing["excluded"];
}

/** How the last attempt ended. `attempts` is the job's whole history, including that attempt. */
interface AttemptHistory {
  attempts: readonly Attempt[];
  ending: Ending;
  answer: string | null;
  approvals: readonly Approval[];
  /** The job has been told something that its agent has not heard. */
  hasMessages: boolean;
  nowMs: number;
}

/**
 * Where a job goes after an attempt. A failure climbs a ladder of three levels: back to the agent (L1), to a peer for
 * advice (L2), and to a person (L3). All counts are read from the stored attempts, so they survive a restart.
 */
export function decideNext(history: AttemptHistory, situation: JobSituation): Transition {
  const { attempts } = history;
  const next = afterAttempt(history, situation);
  const last = attempts.at(-1);
  // Belay can launch neither of these again by itself.
  if (!last || isByHand(last.why) || situation.mode.kind === "library") return next;
  if (history.hasMessages && wouldMissMessage(history, next))
    return queue({ cause: "message", message: null }, attempts, situation);
  const needsReview = next.status.state === "done" && situation.policy.review !== null && isWork(last);
  return needsReview ? queue({ cause: "review", message: null }, attempts, situation) : next;
}

/** An agent that has ended by itself is resumed with a new message, unless it is about to work again anyway. */
function wouldMissMessage({ attempts, ending }: AttemptHistory, { status }: Transition): boolean {
  const last = attempts.at(-1);
  if (!last || !isWork(last)) return status.state === "done";
  const hasAnswered = ending.type === "answered" || last.end?.answeredAtMs !== undefined;
  const wasCutOff = ending.type === "stopped" || ending.type === "cancelled" || ending.type === "lost";
  const goesOn = status.state === "waiting" || (status.state === "queued" && purposeOf(status.why) === "work");
  return hasAnswered && !wasCutOff && !goesOn;
}

function afterAttempt(history: AttemptHistory, situation: JobSituation): Transition {
  const { attempts, ending, answer } = history;
  if (ending.type === "cancelled") return { status: { state: "cancelled", reason: ending.reason } };
  // A check may have failed only because a call was still waiting for approval.
  const mayWait =
    ending.type === "failed" ? ending.failures.some(({ of }) => of === "check") : ending.type !== "stopped";
  const awaited = mayWait ? afterRequests(history, situation) : null;
  if (awaited) return awaited;
  // `parked` means that the attempt ended to wait for an approval, and here there is no request left to wait for.
  if (ending.type === "parked") return { status: { state: "failed", reason: describeEnding(ending) } };
  if (ending.type === "lost") return afterLoss(history, situation);
  const last = attempts.at(-1);
  if (last && purposeOf(last.why) === "consult") return afterConsult(history, situation);
  if (ending.type === "stopped") return blocked(handoffForStop(ending.stop, attempts, situation), ending);
  const wasReview = last !== undefined && purposeOf(last.why) === "review";
  if (wasReview && !failsChecks(ending)) return afterReview(history, situation);
  const items = wasReview ? [] : agentBlock(answer ?? "", isOwnCode(situation.mode));
  if (items.length > 0) return blocked(handoffForAgent(items, attempts, situation));
  if (ending.type === "answered") return { status: { state: "done" } };
  if (ending.type === "checks_bent") return afterBentChecks(attempts, ending, situation);
  return afterFailure(history, ending, situation);
}

/** A job is not over while a request of its last attempt is open, or has an answer that the agent has not heard. */
function afterRequests({ attempts, approvals, ending }: AttemptHistory, situation: JobSituation): Transition | null {
  const sinceMs = attempts.at(-1)?.startedAtMs ?? 0;
  const decided = unheard(approvals, sinceMs);
  if (decided.length > 0) return queue({ cause: "approval", message: approvalMessage(decided) }, attempts, situation);
  const isOpen = ({ status, requestedAtMs }: Approval): boolean =>
    status.state === "pending" && (ending.type === "parked" || ending.type === "lost" || requestedAtMs >= sinceMs);
  return approvals.some(isOpen) ? { status: { state: "waiting" } } : null;
}

function afterLoss({ attempts, ending }: AttemptHistory, situation: JobSituation): Transition {
  const last = attempts.at(-1)?.why;
  const losses = roundOf(attempts).filter(({ end }) => end?.ending.type === "lost").length;
  const { kind, seesCalls, lane } = situation.mode;
  const wasByHand = last !== undefined && isByHand(last);
  const onlyRead = last !== undefined && purposeOf(last) !== "work";
  const mayRepeat = seesCalls || lane.rerun || onlyRead;
  if (!wasByHand && (!mayRepeat || losses >= MAX_LOSSES)) return blocked(handoffForLoss(attempts, situation));
  if (kind === "library") return queue(restartOf(last), attempts, situation);
  // Whoever ran the job in the foreground decides whether it goes on, not a worker that comes by later.
  if (situation.foreground || wasByHand) return { status: { state: "failed", reason: describeEnding(ending) } };
  return queue(restartOf(last), attempts, situation);
}

function afterFailure(
  history: AttemptHistory,
  ending: Ending & { type: "failed" },
  situation: JobSituation,
): Transition {
  const { policy } = situation;
  const runsOnlyOnce = cannotTryAgain(situation);
  const choice = ending.failures.length > 0 ? recoveryFor(ending.failures, history.attempts, policy) : null;
  const excluded = leaveLane(ending, choice, history, situation);
  if (excluded)
    return {
      ...queue({ cause: "wait", message: history.attempts.at(-1)?.why.message ?? null }, history.attempts, situation),
      excluded,
    };
  if (!choice || ending.failures.every(({ of }) => runsOnlyOnce && of === "agent"))
    return { status: { state: "failed", reason: ending.reason } };
  const isOptional = (failure: JobFailure): boolean => checkOf(failure, policy)?.optional === true;
  if (choice.action === "skip" || (runsOnlyOnce && ending.failures.every(isOptional)))
    return { status: { state: "done" } };
  if (runsOnlyOnce) return handOff(history.attempts, situation);
  if (choice.action === "retry") {
    const why: AttemptReason =
      choice.waitMs === undefined
        ? {
            cause: "retry",
            message: retryMessage(ending.failures),
            fresh: ending.failures.some((each) => each.class === "context_overflow"),
          }
        : {
            cause: "wait",
            message: history.attempts.at(-1)?.why.message ?? null,
            notBeforeMs: history.nowMs + choice.waitMs,
          };
    return queue(why, history.attempts, situation);
  }
  const consulted = roundOf(history.attempts).some(({ why }) => purposeOf(why) === "consult");
  if (choice.toHuman || consulted || !policy.peer) return handOff(history.attempts, situation);
  return queue({ cause: "consult", message: consultQuestion(ending.failures) }, history.attempts, situation);
}

function afterConsult({ attempts, ending, answer }: AttemptHistory, situation: JobSituation): Transition {
  const failures = lastFailure(attempts)?.failures ?? [];
  if (ending.type !== "answered" || !answer) return outOfBudget(attempts, situation) ?? handOff(attempts, situation);
  return queue({ cause: "advice", message: adviceMessage(failures, answer) }, attempts, situation);
}

/** The agent gets one chance, since further ones teach it to hide the change better. */
function afterBentChecks(
  attempts: readonly Attempt[],
  ending: Ending & { type: "checks_bent" },
  situation: JobSituation,
): Transition {
  const times = roundOf(attempts).filter(({ end }) => end?.ending.type === "checks_bent").length;
  const canMend = ending.findings.some(({ kind }) => kind !== "unproven") && !cannotTryAgain(situation);
  const hasBudget = outOfBudget(attempts, situation) === null;
  if (times > 1 || !canMend || !hasBudget) return blocked(handoffForBentChecks(ending, attempts, situation));
  return queue({ cause: "retry", message: bentChecksMessage(ending) }, attempts, situation);
}

function failsChecks(ending: Ending): boolean {
  return (
    ending.type === "checks_bent" || (ending.type === "failed" && ending.failures.some(({ of }) => of !== "agent"))
  );
}

function afterReview({ attempts, ending, nowMs }: AttemptHistory, situation: JobSituation): Transition {
  const { policy } = situation;
  const last = attempts.at(-1);
  const review = last?.end?.review;
  if (review?.verdict === "approve") return { status: { state: "done" } };
  if (review?.verdict === "changes") {
    const rounds = roundOf(attempts).filter(({ end }) => end?.review?.verdict === "changes").length;
    if (rounds < (policy.review?.rounds ?? 0) && !cannotTryAgain(situation))
      return queue({ cause: "findings", message: findingsMessage(review.findings) }, attempts, situation);
  }
  const fault = ending.type === "failed" ? ending.failures.find(({ ofLane }) => ofLane) : undefined;
  const waits = attempts.length - 2 - attempts.findLastIndex((each) => isWork(each));
  const settings = { strategy: STRATEGIES.escalation, classes: policy.classes, onOpen: "escalate" } as const;
  const choice = fault && chooseRecovery(fault, { errors: 1, waits, open: true }, settings);
  if (choice?.action === "retry" && choice.waitMs !== undefined)
    return queue({ ...restartOf(last?.why), notBeforeMs: nowMs + choice.waitMs }, attempts, situation);
  return blocked(handoffForReview(review, ending, attempts, situation));
}

/** A program of the user's own is not known to be safe to run twice, unless its lane says so. */
function cannotTryAgain({ mode, policy }: JobSituation): boolean {
  return isOwnCode(mode) && !policy.lane.rerun;
}

/** The most severe of the recoveries that an attempt's failures call for. */
function recoveryFor(failures: readonly JobFailure[], attempts: readonly Attempt[], policy: Policy): RecoveryChoice {
  const round = roundOf(attempts);
  const errors = round.filter(({ why }) => !NOT_TRIES.includes(why.cause)).length;
  // Only waits in a row count. If an attempt in between made calls, the provider had recovered.
  const lastProgress = round.findLastIndex(({ why, end }) => why.cause !== "wait" || end?.calls);
  const waits = round.length - 1 - Math.max(0, lastProgress);
  const choices = failures.map((failure): RecoveryChoice => {
    if (failure.of === "script") return { action: "escalate" };
    const check = checkOf(failure, policy);
    const { strategy, threshold, onOpen } = check?.recovery ?? policy.recovery;
    const settings = {
      strategy: STRATEGIES[strategy],
      classes: policy.classes,
      onOpen: onOpen === "skip" && !check?.optional ? "escalate" : onOpen,
    } as const;
    return chooseRecovery(failure, { errors, waits, open: errors >= threshold }, settings);
  });
  return choices.reduce((worst, choice) =>
    SEVERITY.indexOf(choice.action) > SEVERITY.indexOf(worst.action) ? choice : worst,
  );
}

function checkOf(failure: JobFailure, { checks }: Policy): Check | undefined {
  return checks.find(({ command }) => command === failure.check);
}

/** The attempts since a person last decided, or since the job was last done. */
function roundOf(attempts: readonly Attempt[]): readonly Attempt[] {
  const lastResume = attempts.findLastIndex(({ why }) => why.cause === "resume" || why.cause === "follow_up");
  return attempts.slice(Math.max(0, lastResume));
}

function lastFailure(attempts: readonly Attempt[]): (Ending & { type: "failed" }) | null {
  const ending = attempts.findLast(({ why }) => purposeOf(why) !== "consult")?.end?.ending;
  return ending?.type === "failed" ? ending : null;
}

/** An agent that is out of budget is never told to continue. */
function queue(why: AttemptReason, attempts: readonly Attempt[], situation: JobSituation): Transition {
  return outOfBudget(attempts, situation) ?? { status: { state: "queued", why } };
}

/** Null while some of every limit is left. */
function outOfBudget(attempts: readonly Attempt[], situation: JobSituation): Transition | null {
  const stop = overspent(usedUp(situation.policy.budget.limits, situation.spend));
  return stop ? blocked(handoffForStop(stop, attempts, situation), { type: "stopped", stop }) : null;
}

function handOff(attempts: readonly Attempt[], situation: JobSituation): Transition {
  const failure = lastFailure(attempts) ?? { reason: "The attempt failed.", failures: [] };
  // A failed check goes to a person. If only evidence is missing, there is nothing to decide, and the job fails.
  const isGap = (each: JobFailure): boolean =>
    each.of === "evidence" || checkOf(each, situation.policy)?.optional === true;
  const code = failure.failures.every(isGap) ? failure.failures.find((each) => each.code)?.code : undefined;
  const transition: Transition = code
    ? { status: { state: "failed", code, reason: `${code}: ${failure.reason}` } }
    : blocked(handoffForFailure(failure, attempts, situation));
  const rollback =
    failure.failures.length > 0 && recoveryFor(failure.failures, attempts, situation.policy).action === "rollback";
  return rollback ? { ...transition, rollback } : transition;
}

function blocked(handoff: Handoff, ending?: Ending & { type: "stopped" }): Transition {
  return { status: { state: "blocked", signal: ending?.stop.signal ?? null, handoff } };
}

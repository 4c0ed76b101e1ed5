import type { Observation } from "../../agents/exchange.ts";
import { loadPriceTable } from "../../agents/price-table.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import { type Fact, factsOf } from "../../core/audit/entries.ts";
import { type Budget, isNearLimit } from "../../core/budget.ts";
import { labelCall, redactResult } from "../../core/calls.ts";
import { LEASE_MS } from "../../core/clock.ts";
import type { ReplyUsage } from "../../core/events.ts";
import { type GuardEvent, guard } from "../../core/guard.ts";
import { combineResponses, type GuardResponse } from "../../core/guard-response.ts";
import { type JobGuard, NEW_THREAD_GUARD } from "../../core/guard-state.ts";
import type { Job } from "../../core/job.ts";
import { isAtOwnPrices, priceReply } from "../../core/prices.ts";
import { currentRunMode, isByHand } from "../../core/run-mode.ts";
import { budgetedTokens, mergeReply, type Spend } from "../../core/spend.ts";
import { updateLiveAttempt } from "../../store/attempts.ts";
import { addDailySpend } from "../../store/daily-spend.ts";
import { loadJobGuard, loadThreadGuard, saveThreadGuard } from "../../store/guard-states.ts";
import { findReply, saveReply } from "../../store/replies.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import { budgetOfJob, lockAncestors, saveAndCharge } from "../jobs/ancestors.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";

const NOTES = [
  "output",
  "notice",
  "agent.launched",
  "job.delivered",
  "check.started",
  "check.ended",
  "original_checks",
] as const;

/** An audit entry that is stored in order with the events, but that the guard does not look at. */
type Note = Extract<Fact, { type: (typeof NOTES)[number] }>;

export type GuardInput = Observation | Exclude<GuardEvent, { type: "usage" }> | Note;

function isNote(input: GuardInput): input is Note {
  return NOTES.some((type) => type === input.type);
}

export interface Committed {
  response: GuardResponse;
  state: JobGuard;
  entries: AuditEntry[];
  cancelledBy: string | null;
  /** By the job's own limits, and by those that it shares with its ancestors. */
  isNearLimit: boolean;
}

/**
 * Every hook comes through here. One transaction renews the lease, decides, and stores the new state with its audit
 * entries.
 */
export async function commitInputs(
  rt: Runtime,
  job: Job,
  attempt: number,
  inputs: readonly GuardInput[],
): Promise<Committed> {
  rt.envFiles?.refresh(inputs.flatMap((input) => ("call" in input ? [input.call] : [])));
  const replies = inputs.flatMap((input) => (input.type === "usage" ? [input.reply] : []));
  const price = await pricerFor(job, replies);
  return rt.store.write(job, async (tx) => {
    const conversation = inputs.findLast((input) => input.type === "conversation")?.id;
    const { cancelledBy } = await updateLiveAttempt(tx, job, attempt, {
      leaseExpiresAtMs: leaseNowMs(rt) + LEASE_MS,
      conversation,
    });
    await lockAncestors(tx, job);
    const before = await loadJobGuard(tx, job);
    const budget = await budgetOfJob(tx, job, before);
    let state = before;
    const responses: GuardResponse[] = [];
    const facts: Fact[] = [];
    for (const input of inputs) {
      if (isNote(input)) {
        facts.push(input);
      } else if (input.type !== "conversation" && !isOverruledBill(job, input)) {
        const priced = input.type === "usage" ? { ...input, reply: price(input.reply, budget) } : input;
        const decided = await decide(rt, tx, job, budget, state, await eventOf(rt, tx, job, priced));
        state = decided.state;
        responses.push(decided.response);
        facts.push(...decided.facts);
      }
    }
    await saveAndCharge(tx, job, before, state);
    await chargeDay(rt, tx, job, before.spend, state.spend);
    return {
      response: combineResponses(responses),
      state,
      entries: await writeAudit(rt, tx, job, facts),
      cancelledBy,
      isNearLimit: isNearLimit(budget.limits, state.spend),
    };
  });
}

function isOverruledBill({ policy }: Job, input: GuardInput): boolean {
  return input.type === "bill" && isAtOwnPrices(policy.prices, input.models);
}

async function eventOf(
  rt: Runtime,
  tx: Tx,
  job: Job,
  input: Exclude<GuardInput, Note | { type: "conversation" }>,
): Promise<GuardEvent> {
  const { redact } = rt.secrets;
  if (input.type === "call") return { ...input, call: labelCall(input.call, redact) };
  if (input.type === "result")
    return { ...input, call: labelCall(input.call, redact), result: redactResult(input.result, redact) };
  if (input.type !== "usage") return input;
  const charged = await findReply(tx, job, input.reply.id);
  await saveReply(tx, job, mergeReply(charged, input.reply), rt.clock.nowMs());
  return { ...input, charged };
}

async function decide(
  rt: Runtime,
  tx: Tx,
  job: Job,
  budget: Budget,
  before: JobGuard,
  event: GuardEvent,
): Promise<{ state: JobGuard; response: GuardResponse; facts: Fact[] }> {
  const call = "call" in event ? event.call : null;
  const thread = call ? await loadThreadGuard(tx, job, call.subagent?.id) : NEW_THREAD_GUARD;
  const { state, response, notices } = guard(budget, { job: before, thread }, event, rt.clock.nowMs());
  if (call && state.thread !== thread) await saveThreadGuard(tx, job, call.subagent?.id, state.thread);
  const facts = [
    ...factsOf(event, response, rt.secrets.redact),
    ...notices.map((text): Fact => ({ type: "notice", text })),
  ];
  return { state: state.job, response, facts };
}

/** An agent that a person started by hand does not count towards the daily caps. */
async function chargeDay(rt: Runtime, tx: Tx, job: Job, before: Spend, after: Spend): Promise<void> {
  const { project, status } = job;
  const tokens = budgetedTokens(after.tokens) - budgetedTokens(before.tokens);
  const cost = after.costUsd - before.costUsd;
  if (status.state !== "running" || isByHand(status) || (tokens === 0 && cost === 0)) return;
  await addDailySpend(tx, {
    project,
    day: rt.dayOf(rt.clock.nowMs()).day,
    lane: currentRunMode(job).lane.name,
    tokens,
    cost,
  });
}

/** `budget` is the job's own, reduced to what its ancestors have left. */
type Pricer = (reply: ReplyUsage, budget: Budget) => ReplyUsage;

/** Gives the function that prices these replies of a job. The price table is loaded only if one of them needs it. */
async function pricerFor(job: Job, replies: readonly ReplyUsage[]): Promise<Pricer> {
  const { policy } = job;
  const { lane, kind } = currentRunMode(job);
  if (replies.every(({ costUsd }) => costUsd !== null)) return (reply) => reply;

  const table = await loadPriceTable();
  const hasDailyCap = policy.daily.cost !== undefined || lane.daily.cost !== undefined;
  return (reply, budget) => {
    // An agent started by hand never reports a cost of its own.
    const mayGuess = hasDailyCap || budget.limits.cost !== undefined || kind === "by_hand";
    return priceReply({ ...reply, model: reply.model ?? lane.model }, { own: policy.prices, table, mayGuess });
  };
}

import { type Budget, exceeded, formatReading, nearlyUsedUp, type Reading, usedUp } from "./budget.ts";
import { describeCall } from "./calls.ts";
import type { AgentEvent, Call, CallResult, ReplyUsage } from "./events.ts";
import type { GuardResponse, Ruling } from "./guard-response.ts";
import type { GuardState, JobGuard, Stop } from "./guard-state.ts";
import { observeStep } from "./loops/detect.ts";
import { describeGuess } from "./prices.ts";
import { applyBill, charge } from "./spend.ts";
import { formatCount } from "./text.ts";

const REFUSED_SPAWN_ROUNDS = 3;

export type GuardEvent =
  | Exclude<AgentEvent, { type: "usage" }>
  /** An `ask` is allowed as far as the guard goes, and is then held for a person. */
  | { type: "call"; call: Call; ruling?: Ruling }
  | { type: "end" }
  /** `charged` is what the job has already paid for the same reply. */
  | { type: "usage"; reply: ReplyUsage; charged: ReplyUsage | null }
  | { type: "tick"; elapsedMs: number };

interface Decision {
  state: GuardState;
  response: GuardResponse;
  /** For the user, each at most once in a job. */
  notices: string[];
}

type Applied = { state: GuardState; stop?: Stop | undefined; denial?: string; warnings?: string[] };

/** May this call run, and may the job go on? Live runs and replays both come through here. */
export function guard(budget: Budget, state: GuardState, event: GuardEvent, nowMs: number): Decision {
  const applied = apply(budget, state, event, nowMs);
  const stop = state.job.attempt.stop ?? applied.stop ?? null;
  const due = dueNotices(budget, applied.state.job, event);
  const job = {
    ...applied.state.job,
    noticed: [...state.job.noticed, ...due.keys()],
    attempt: { ...applied.state.job.attempt, stop },
  };
  return {
    state: { job, thread: applied.state.thread },
    response: responseOf(stop, applied),
    notices: [...due.values()],
  };
}

function responseOf(stop: Stop | null, { denial, warnings = [] }: Applied): GuardResponse {
  if (stop) return { verdict: "stop", reason: `Belay stopped this job. ${stop.reason}` };
  if (denial) return { verdict: "deny", reason: denial };
  return warnings.length > 0 ? { verdict: "allow", warning: warnings.join("\n") } : { verdict: "allow" };
}

function apply(budget: Budget, state: GuardState, event: GuardEvent, nowMs: number): Applied {
  const { spend, attempt } = state.job;
  const withJob = (change: Partial<JobGuard>): GuardState => ({ ...state, job: { ...state.job, ...change } });
  const over = overspent(exceeded(budget.limits, spend));
  switch (event.type) {
    case "start":
      return { state, stop: over };
    case "call":
      return over ? { state, stop: over } : onCall(budget, state, event.call, event.ruling);
    case "result":
      return over ? { state, stop: over } : onResult(budget, state, event.call, event.result, nowMs);
    case "usage":
      // The reply that crosses a limit may be the final answer, which is worth keeping. Whatever follows is stopped.
      return {
        state: withJob({ spend: charge(spend, event.charged, event.reply) }),
        stop: event.charged || attempt.ended ? undefined : over,
      };
    case "usage_unreadable":
      return { state: withJob({ spend: { ...spend, usage: "unreadable" } }) };
    case "bill":
      return { state: withJob({ spend: applyBill(spend, event.conversation, event.usd) }) };
    case "tasks":
      return { state: withJob({ attempt: { ...attempt, liveTasks: event.live } }) };
    case "end":
      return { state: withJob({ attempt: { ...attempt, ended: true, excusedMs: 0 } }) };
    case "provider_wait":
      return { state: withJob({ attempt: { ...attempt, excusedMs: Math.max(attempt.excusedMs, event.ms) } }) };
    case "tick": {
      const excusedMs = Math.min(attempt.excusedMs, event.elapsedMs);
      const later = { ...spend, timeMs: spend.timeMs + event.elapsedMs - excusedMs };
      const late = exceeded(budget.limits, later).filter(({ meter }) => meter === "time");
      return {
        state: withJob({ spend: later, attempt: { ...attempt, excusedMs: attempt.excusedMs - excusedMs } }),
        stop: overspent(late),
      };
    }
  }
}

export function overspent([reading]: readonly Reading[]): Stop | undefined {
  if (!reading) return undefined;
  const name = reading.meter === "tokens" ? "token" : reading.meter;
  return { signal: reading.meter, reason: `The ${name} budget is spent: ${formatReading(reading)}.` };
}

function onCall(budget: Budget, { job, thread }: GuardState, call: Call, ruling: Ruling | undefined): Applied {
  const counted = { ...job, attempt: { ...job.attempt, calls: job.attempt.calls + 1, lastCall: describeCall(call) } };
  if (ruling?.verdict === "deny")
    return { state: { job: counted, thread }, denial: `Belay denied this. ${ruling.reason}` };
  if (call.kind !== "spawn") return { state: { job: counted, thread } };
  const stop = overspent(usedUp(budget.limits, job.spend));
  if (stop) return { state: { job: counted, thread }, stop };
  const cap = spawnCap(budget, job, call);
  if (!cap) return { state: { job: { ...counted, spawned: job.spawned + 1 }, thread } };
  const denial = `Belay allows this job ${cap}. Do the work yourself, without another subagent.`;
  return { state: { job: counted, thread: { ...thread, spawnRefused: true } }, denial };
}

function spawnCap(budget: Budget, job: JobGuard, call: Call): string | null {
  if (job.spawned >= budget.subagents) return `no more than ${formatCount(budget.subagents)} subagents in all`;
  if ((call.subagent?.depth ?? 0) >= budget.subagentDepth) return `no subagents below depth ${budget.subagentDepth}`;
  return null;
}

/** Warnings are sent with a result, which is the last thing that the model reads before it chooses its next call. */
function onResult(budget: Budget, { job, thread }: GuardState, call: Call, result: CallResult, nowMs: number): Applied {
  const context = { explorationLimit: budget.explorationLimit, liveTasks: job.attempt.liveTasks, nowMs };
  const { state: loop, finding } = observeStep(thread.loop, call, result, context);
  const low = nearlyUsedUp(budget.limits, job.spend).filter(({ meter }) => !thread.warnedOf.includes(meter));
  // Spawns refused together are one try: the agent had not yet been told.
  const sawRefusal = call.kind === "spawn" && !result.ok && thread.spawnRefused;
  const refusedSpawnRounds = thread.refusedSpawnRounds + Number(sawRefusal);
  const warnedOf = [...thread.warnedOf, ...low.map(({ meter }) => meter)];
  const state = {
    job,
    thread: { loop, warnedOf, refusedSpawnRounds, spawnRefused: thread.spawnRefused && !sawRefusal },
  };

  const who = call.subagent ? "A subagent" : "The agent";
  if (refusedSpawnRounds >= REFUSED_SPAWN_ROUNDS && !budget.personIsPresent) {
    const cap = spawnCap(budget, job, call) ?? "no more subagents";
    const reason = `${who} tried ${refusedSpawnRounds} times to start subagents, though the job is allowed ${cap}.`;
    return { state, stop: { signal: "fan_out", reason } };
  }
  if (finding?.level === "stop" && !budget.personIsPresent) {
    return { state, stop: { signal: finding.signal, reason: `${who} ${finding.what}.`, output: result.outputHead } };
  }
  const warnings = low.map(
    (reading) =>
      `Belay: this job has used ${formatReading(reading)} and will be stopped at the limit. Finish what matters most.`,
  );
  if (finding) {
    const advice = budget.personIsPresent
      ? "Try something different, or ask the person."
      : "If this goes on the job is stopped. Try something different, sleep between checks if you are waiting, or end with a `blocked:` block that says what you need.";
    warnings.push(`Belay: you ${finding.what}. ${advice}`);
  }
  return { state, warnings };
}

/** The notices that the user has not had yet. Each has a key, so that it is given only once. */
function dueNotices(
  budget: Budget,
  { spend, noticed }: JobGuard,
  event: AgentEvent | { type: "call" | "end" | "tick" },
): Map<string, string> {
  const due = new Map<string, string>();
  for (const reading of exceeded(budget.notices, spend)) {
    due.set(
      reading.meter,
      `Past the standard budget (${formatReading(reading)}). No limit was set there, so the job goes on.`,
    );
  }
  if (event.type === "usage_unreadable") {
    due.set("unreadable", `Token usage is unknown: ${event.reason}. Time and loop limits still hold.`);
  }
  if (event.type === "usage" && event.reply.pricedAs !== undefined) {
    const { model, pricedAs } = event.reply;
    due.set(`price of ${model}`, describeGuess(model, pricedAs));
  }
  return new Map([...due].filter(([key]) => !noticed.includes(key)));
}

import type { Gap } from "../../agents/history.ts";
import { type Amounts, type Budget, METERS, type Meter } from "../../core/budget.ts";
import { describeCall } from "../../core/calls.ts";
import type { Call, ReplyUsage } from "../../core/events.ts";
import { type GuardEvent, guard } from "../../core/guard.ts";
import { NEW_JOB_GUARD, NEW_THREAD_GUARD, type Stop, type ThreadGuard } from "../../core/guard-state.ts";
import { describeGuess, type Pricing, priceReply } from "../../core/prices.ts";
import { type Grade, judge } from "../../core/risk/judge.ts";
import type { Context } from "../../core/risk/ruling.ts";
import { charge, mergeReply, NO_SPEND, type Spend } from "../../core/spend.ts";
import type { RecordedEvent, RecordedRun } from "./recording.ts";
import { limitsInForce, type SignalGroup, type Untried, untried } from "./untried.ts";

/** The policy on trial. */
export interface Trial {
  budget: Budget;
  context: Context;
  prices: Omit<Pricing, "mayGuess">;
}

/** A call that would not simply have run. */
export interface Question {
  step: number;
  command: string;
  verdict: "ask" | "deny";
  grade: Grade;
  reason: string;
}

export interface Replayed extends Omit<RecordedRun, "events" | "role"> {
  steps: number;
  /** `step` counts from 0, and `after` is what the run went on to spend. */
  stop: (Stop & { step: number; after: Spend }) | null;
  /** A loop would have stopped it, had no limit done so first. */
  looped: boolean;
  spend: Spend;
  /** The time that a live run would have been charged, if no person kept a call waiting. */
  uncappedMs: number;
  questions: Question[];
  /** The steps whose record does not show what they did. */
  unjudged: number;
  /** The calls that are no steps, since no hook would have shown them to the guard. */
  unhooked: number;
  /** The limits that did not stop it, and might have if all of it were on record. */
  untried: Untried;
  /** A sentence for each model that was charged at the rate of another. */
  guessedPrices: string[];
}

/** A refused spawn changes what an agent does next, which no recording shows, so subagents are never capped. */
export function armed(budget: Budget, signals: readonly SignalGroup[]): Budget {
  const limit = (meter: Meter): Amounts => (signals.includes(meter) ? { [meter]: budget.limits[meter] } : {});
  return {
    ...budget,
    limits: { ...limit("tokens"), ...limit("time"), ...limit("cost") },
    notices: {},
    subagents: Infinity,
    subagentDepth: Infinity,
    ...(signals.includes("loops") ? {} : { personIsPresent: true }),
  };
}

/** Runs a recording through the live `judge` and `guard`, to its end. */
export function replay({ events, role: _, ...about }: RecordedRun, trial: Trial): Replayed {
  const rerun = new Rerun(trial);
  for (const event of events) rerun.take(event);
  return { ...about, ...rerun.outcome(about.timed) };
}

class Rerun {
  readonly #trial: Trial;
  readonly #threads = new Map<string | undefined, ThreadGuard>();
  readonly #charged = new Map<string, ReplyUsage>();
  /** The steps that have no result yet, by the id of their call. */
  readonly #open = new Map<string | undefined, number>();
  readonly #questions: Question[] = [];
  readonly #gaps = new Set<Gap>();
  readonly #guessedPrices = new Set<string>();
  #budget: Budget;
  #job = NEW_JOB_GUARD;
  #steps = 0;
  #unjudged = 0;
  #unhooked = 0;
  #lastFinishedStep = -1;
  #stop: (Stop & { step: number; ranMs: number }) | null = null;
  #after = NO_SPEND;
  #looped = false;
  #uncappedMs = 0;

  constructor(trial: Trial) {
    this.#trial = trial;
    this.#budget = trial.budget;
  }

  take(event: RecordedEvent): void {
    this.#uncappedMs = Math.max(this.#uncappedMs, event.uncappedMs ?? event.ranMs);
    const elapsedMs = event.ranMs - this.#job.spend.timeMs;
    if (elapsedMs > 0) this.#decide({ type: "tick", elapsedMs });
    if (event.type === "start") {
      // As in a live job, each attempt is told something new, so what it repeats from the last one is no loop.
      this.#threads.clear();
      this.#job = { ...this.#job, attempt: NEW_JOB_GUARD.attempt };
    }
    if (event.type === "call") this.#call(event.call, event.cut);
    else if (event.type === "usage") this.#usage(event.reply);
    else if (event.type === "unhooked") this.#unhooked++;
    else if (event.type === "gap") this.#gaps.add(event.gap);
    else if (event.type === "result") this.#result(event);
    else this.#decide(event);
  }

  outcome(timed: boolean): Omit<Replayed, keyof RecordedRun> {
    const { spend } = this.#job;
    const after = { ...this.#after, usage: spend.usage, timeMs: spend.timeMs - (this.#stop?.ranMs ?? 0) };
    const stop = this.#stop && { signal: this.#stop.signal, reason: this.#stop.reason, step: this.#stop.step, after };
    const limits = limitsInForce(this.#trial.budget);
    const silentLimits = limits.filter((limit) => (limit === "loops" ? !this.#looped : limit !== stop?.signal));
    const steps = this.#steps;
    const findings = { spend, steps, timed, lacksResults: this.#lacksResults(), gaps: this.#gaps };
    return {
      steps,
      stop,
      looped: this.#looped,
      spend,
      uncappedMs: this.#uncappedMs,
      questions: this.#questions,
      unjudged: this.#unjudged,
      unhooked: this.#unhooked,
      untried: untried(silentLimits, findings),
      guessedPrices: [...this.#guessedPrices],
    };
  }

  /** The calls that were under way when the record ends do not count: a live guard had no result for them either. */
  #lacksResults(): boolean {
    if (this.#lastFinishedStep < 0) return this.#steps > 1;
    return [...this.#open.values()].some((step) => step < this.#lastFinishedStep);
  }

  #call(call: Call, cut: boolean | undefined): void {
    const step = this.#steps++;
    this.#open.set(call.id, step);
    if (cut) this.#unjudged++;
    const ruling = cut ? undefined : judge(call, this.#trial.context);
    if (ruling && ruling.verdict !== "allow") {
      const { verdict, grade, reason } = ruling;
      this.#questions.push({ step, command: describeCall(call), verdict, grade, reason });
    }
    this.#decide({ type: "call", call, ruling });
  }

  #result(event: Extract<RecordedEvent, { type: "result" }>): void {
    const step = this.#open.get(event.call.id);
    this.#open.delete(event.call.id);
    this.#lastFinishedStep = Math.max(this.#lastFinishedStep, step ?? -1);
    this.#decide(event, step);
  }

  #usage(reported: ReplyUsage): void {
    const isLimited = this.#trial.budget.limits.cost !== undefined;
    const priced = (each: ReplyUsage): ReplyUsage => priceReply(each, { ...this.#trial.prices, mayGuess: isLimited });
    // Looking up a price is slow, so without a cost limit only what follows a stop is priced.
    const reply = isLimited ? priced(reported) : reported;
    if (reply.pricedAs !== undefined) this.#guessedPrices.add(describeGuess(reply.model, reply.pricedAs));
    const charged = this.#charged.get(reply.id) ?? null;
    this.#charged.set(reply.id, mergeReply(charged, reply));
    if (this.#stop) this.#after = charge(this.#after, charged && priced(charged), priced(reply));
    this.#decide({ type: "usage", reply, charged });
  }

  #decide(event: GuardEvent, step: number = Math.max(0, this.#steps - 1)): void {
    const subagent = "call" in event ? event.call.subagent?.id : undefined;
    const before = { job: this.#job, thread: this.#threads.get(subagent) ?? NEW_THREAD_GUARD };
    const { job, thread } = guard(this.#budget, before, event, before.job.spend.timeMs).state;
    const { stop } = job.attempt;
    if (stop) this.#stop ??= { ...stop, step, ranMs: job.spend.timeMs };
    if (METERS.some((meter) => meter === stop?.signal)) {
      // The recording goes on. With the limits lifted, the rest of it shows whether it was a loop as well.
      this.#budget = { ...this.#budget, limits: {} };
      this.#decide(event, step);
      return;
    }
    this.#looped ||= stop !== null;
    this.#job = job;
    this.#threads.set(subagent, thread);
  }
}

import type { Amounts, Budget } from "../core/budget.ts";
import { type GuardEvent, guard } from "../core/guard.ts";
import { NEW_JOB_GUARD, NEW_THREAD_GUARD, type Signal, type ThreadGuard } from "../core/guard-state.ts";
import type { RecordedRun, RecordedStep } from "./trace.ts";

export const SIGNAL_GROUPS = ["loops", "tokens", "time"] as const;
export type SignalGroup = (typeof SIGNAL_GROUPS)[number];

export interface Replayed {
  id: string;
  /** The step of the stop, counted from 0. */
  stopped_at: number | null;
  signal: Signal | null;
  reason: string | null;
  steps: number;
  resolved: boolean | null;
}

/** Runs a recording through the live guard, with only the chosen signals armed. */
export function replay(run: RecordedRun, configured: Budget, signals: readonly SignalGroup[]): Replayed {
  const armed = (meter: "tokens" | "time"): Amounts =>
    signals.includes(meter) ? { [meter]: configured.limits[meter] } : {};
  const budget = {
    ...configured,
    limits: { ...armed("tokens"), ...armed("time") },
    subagents: Infinity,
    subagentDepth: Infinity,
  };
  const about = { steps: run.steps.length, resolved: run.resolved };
  const threads = new Map<string | undefined, ThreadGuard>();
  let job = NEW_JOB_GUARD;
  for (const [index, step] of run.steps.entries()) {
    const subagent = step.call.subagent?.id;
    for (const event of eventsOf(step, index, job.spend.timeMs, signals)) {
      const { state } = guard(
        budget,
        { job, thread: threads.get(subagent) ?? NEW_THREAD_GUARD },
        event,
        step.atMs ?? 0,
      );
      job = state.job;
      threads.set(subagent, state.thread);
    }
    const { stop } = job.attempt;
    if (stop) return { id: run.id, stopped_at: index, signal: stop.signal, reason: stop.reason, ...about };
  }
  return { id: run.id, stopped_at: null, signal: null, reason: null, ...about };
}

function* eventsOf(
  { call, result, tokens, atMs }: RecordedStep,
  index: number,
  spentMs: number,
  signals: readonly SignalGroup[],
): Generator<GuardEvent> {
  if (tokens) yield { type: "usage", reply: { id: String(index), model: null, tokens, costUsd: null }, charged: null };
  yield { type: "call", call };
  if (atMs !== null) yield { type: "tick", elapsedMs: Math.round(atMs) - spentMs };
  // Only results feed the loop detector.
  if (signals.includes("loops")) yield { type: "result", call, result };
}

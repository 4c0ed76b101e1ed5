import { callDigest, describeCall } from "../calls.ts";
import type { Call, CallResult } from "../events.ts";
import { formatCount, listOf } from "../text.ts";
import { type Activity, activityOf } from "./activity.ts";
import { countReads, forget, type ReadCounts } from "./exploration.ts";
import { afterPause, outputChanged, type Repeats, remember, type Step, streakOf } from "./repeats.ts";

const WARN_STEPS_AHEAD = 2;
const LONG_OUTPUT_CHARS = 80;
const FAILURE_WORDS = /\bFAIL|\bTraceback\b|Error\b|\b[1-9]\d* (failed|failing|errors?)\b/;
/** Polling a background task is no loop, unless it happens this often in a row with no pause and no new output. */
const BUSY_POLL_LIMIT = 25;
const PAUSE_MS = 2000;

export interface LoopState {
  repeats: Repeats;
  reads: ReadCounts;
  poll: { output: string | null; atMs: number; count: number } | null;
  /** The agent has been told about the streak that it is in. */
  warned: boolean;
}

export const NO_LOOP: LoopState = { repeats: { steps: [] }, reads: [], poll: null, warned: false };

interface LoopFinding {
  level: "warn" | "stop";
  signal: "loop" | "exploration";
  /** Completes "The agent …" or "You …". */
  what: string;
}

interface Context {
  explorationLimit: number;
  liveTasks: readonly string[];
  nowMs: number;
}

interface Observation {
  state: LoopState;
  finding: LoopFinding | null;
}

/** Adds one step, a call with its result, to a thread's state, and says if the thread is looping. */
export function observeStep(state: LoopState, call: Call, result: CallResult, context: Context): Observation {
  const activity = activityOf(call);
  if (activity.type === "sleep") {
    const rested = { ...state, repeats: afterPause(state.repeats), reads: [] };
    return activity.brief
      ? observePoll(rested, call, result, context)
      : { state: { ...rested, poll: null }, finding: null };
  }
  if (activity.type !== "write" && isPoll(call, context.liveTasks)) return observePoll(state, call, result, context);

  const step = stepOf(call, result, activity);
  const repeats = remember(state.repeats, step);
  const streak = streakOf(repeats);
  const near = streak !== null && streak.stepsLeft <= WARN_STEPS_AHEAD;
  const next = { ...state, repeats, poll: streak && state.poll, warned: near || (state.warned && streak !== null) };
  const findings: LoopFinding[] = [];
  if (near && (streak.stepsLeft <= 0 || !state.warned)) {
    const what = `took ${streak.length} steps in a row that brought nothing new, repeating ${quoted(streak.labels)}`;
    findings.push({ level: streak.stepsLeft <= 0 ? "stop" : "warn", signal: "loop", what });
  }

  if (activity.type === "look" && result.ok) {
    // Another output for the same read means that the file changed under the agent.
    const known = outputChanged(state.repeats, step) ? forget(state.reads, activity.views) : state.reads;
    const { counts, reads } = countReads(known, activity.views);
    next.reads = counts;
    findings.push(...exploring(reads, step.label, context.explorationLimit));
  } else if (step.wrote || streak === null) {
    next.reads = [];
  }
  return { state: next, finding: findings.find(({ level }) => level === "stop") ?? findings[0] ?? null };
}

function stepOf(call: Call, result: CallResult, activity: Activity): Step {
  // A file tool's confirmation says nothing that its call does not. A shell line may write and then fail a test.
  const edited = activity.type === "write" && call.kind !== "shell" && result.ok;
  return {
    call: callDigest(call),
    output: edited ? null : result.outputDigest,
    label: describeCall(call),
    turn: result.turn,
    wrote: edited || (activity.type === "write" && call.kind === "shell"),
    failed: !result.ok,
    // The output is searched too, as a pipe hides a test's exit code. A success whose timings were masked does not
    // count, because the agent may be working on those very timings.
    telling:
      !result.ok ||
      FAILURE_WORDS.test(result.outputHead) ||
      (result.outputHead.length >= LONG_OUTPUT_CHARS && !result.masked),
  };
}

function exploring(reads: number, label: string, limit: number): LoopFinding[] {
  const what = `read the same unchanged content ${formatCount(reads)} times (the limit is ${limit}), last with \`${label}\``;
  if (reads > limit) return [{ level: "stop", signal: "exploration", what }];
  // Reading something twice is normal, and gets a warning only if the limit allows no third read.
  const warnAt = Math.max(Math.min(limit, 3), limit + 1 - WARN_STEPS_AHEAD);
  return reads > 1 && reads === warnAt ? [{ level: "warn", signal: "exploration", what }] : [];
}

function isPoll(call: Call, liveTasks: readonly string[]): boolean {
  const mentioned = (id: string): boolean => [call.command ?? "", ...call.paths].some((text) => text.includes(id));
  return call.kind === "wait" || /\bbelay (wait|status|logs)\b/.test(call.command ?? "") || liveTasks.some(mentioned);
}

function observePoll(state: LoopState, call: Call, result: CallResult, { nowMs }: Context): Observation {
  const before = state.poll;
  const busy = before !== null && before.output === result.outputDigest && nowMs - before.atMs < PAUSE_MS;
  const count = busy ? before.count + 1 : 1;
  const next = { ...state, poll: { output: result.outputDigest, atMs: nowMs, count } };
  const level = count >= BUSY_POLL_LIMIT ? "stop" : count === BUSY_POLL_LIMIT - WARN_STEPS_AHEAD ? "warn" : null;
  const what = `polled ${count} times in a row with no pause and no change, using ${quoted([describeCall(call)])}`;
  return { state: next, finding: level && { level, signal: "loop", what } };
}

function quoted(labels: readonly string[]): string {
  return listOf(
    labels.map((label) => `\`${label}\``),
    4,
  );
}

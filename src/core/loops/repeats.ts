/**
 * Repeating is a loop only if nothing is learned. A step, which is a call with its result, is stale if it brings
 * nothing new. A streak is a run of stale steps, and any other step ends it. The limits below apply within one streak.
 */

const MEMORY_STEPS = 64;

/** Repeats of a single step. */
const SAME_STEP_LIMIT = 5;
/**
 * Repeats of any steps, of which `THIRD_ROUND_LIMIT` must be third runs or later. A second pass is often just a final
 * check.
 */
const CYCLE_LIMIT = 7;
const THIRD_ROUND_LIMIT = 3;
/** Model replies whose calls differ, but keep getting the same failure or the same long output. */
const SAME_ANSWER_LIMIT = 7;
/** Model replies with a stale step of any kind. */
const STALE_LIMIT = 20;
/**
 * Failures of one call in a row, whatever it prints. The output may hold random text that `NOISE` in calls.ts misses.
 */
const SAME_FAILING_CALL_LIMIT = 12;

export interface Step {
  call: string;
  output: string | null;
  label: string;
  turn: string | undefined;
  wrote: boolean;
  failed: boolean;
  /** The output is distinctive, unlike "OK", so getting it again from another call is no coincidence. */
  telling: boolean;
}

interface Stale {
  label: string;
  repeat: boolean;
  telling: boolean;
  wrote: boolean;
  /** The first stale step of its model reply. The reply's other calls were chosen before any result was seen. */
  opensTurn: boolean;
}

export interface Repeats {
  steps: readonly (readonly [call: string, output: string | null, stale?: Stale])[];
  turn?: string | undefined;
  /** How often the last call has failed in a row. */
  failing?: { label: string; count: number } | undefined;
}

interface Streak {
  /** How many more stale steps the nearest limit allows. Zero or less is a loop. */
  stepsLeft: number;
  length: number;
  labels: string[];
}

export function remember(memory: Repeats, step: Step): Repeats {
  const repeat = memory.steps.some(([call, output]) => call === step.call && output === step.output);
  const oldNews =
    step.telling && !step.wrote && step.output !== null && memory.steps.some(([, output]) => output === step.output);
  const opensTurn = step.turn === undefined || step.turn !== memory.turn || !memory.steps.at(-1)?.[2];
  const stale = { label: step.label, repeat, telling: step.telling, wrote: step.wrote, opensTurn };
  const entry: Repeats["steps"][number] =
    repeat || oldNews ? [step.call, step.output, stale] : [step.call, step.output];
  const failedBefore = memory.steps.at(-1)?.[0] === step.call ? (memory.failing?.count ?? 0) : 0;
  const failing = step.failed ? { label: step.label, count: failedBefore + 1 } : undefined;
  return { steps: [...memory.steps, entry].slice(-MEMORY_STEPS), turn: step.turn, failing };
}

/** Whether the same call gave another output last time. */
export function outputChanged(memory: Repeats, step: Step): boolean {
  const before = memory.steps.findLast(([call]) => call === step.call);
  return before !== undefined && before[1] !== step.output;
}

/** After a pause, repeating a call is fair, so the streak ends. It goes on if it includes repeated edits. */
export function afterPause(memory: Repeats): Repeats {
  const flipFlops = staleSteps(memory).some((step) => step.wrote);
  return flipFlops ? memory : { steps: memory.steps.map(([call, output]) => [call, output]) };
}

function staleSteps({ steps }: Repeats): (Stale & { output: string | null; pair: string })[] {
  return steps
    .slice(steps.findLastIndex(([, , stale]) => !stale) + 1)
    .flatMap(([call, output, stale]) => (stale ? [{ ...stale, output, pair: `${call}:${output}` }] : []));
}

/** Null when the last step made progress. */
export function streakOf(memory: Repeats): Streak | null {
  const streak = staleSteps(memory);
  const last = streak.at(-1);
  const { count = 0, label = "" } = memory.failing ?? {};
  const failuresLeft = SAME_FAILING_CALL_LIMIT - count;
  if (!last) return count > 1 ? { stepsLeft: failuresLeft, length: count - 1, labels: [label] } : null;
  const repeats = streak.filter((step) => step.repeat).map((step) => step.pair);
  const thirdRound = repeats.length - new Set(repeats).size;
  const turns = streak.filter((step) => step.opensTurn);
  const stepsLeft = Math.min(
    SAME_STEP_LIMIT - repeats.filter((pair) => pair === last.pair).length,
    Math.max(CYCLE_LIMIT - repeats.length, THIRD_ROUND_LIMIT - thirdRound),
    SAME_ANSWER_LIMIT - turns.filter((step) => step.telling && step.output === last.output).length,
    STALE_LIMIT - turns.length,
    failuresLeft,
  );
  return {
    stepsLeft,
    length: Math.max(streak.length, count - 1),
    labels: [...new Set(streak.map((step) => step.label))],
  };
}

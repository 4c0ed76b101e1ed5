/**
 * Repetition is a loop only without progress. A step is stale when it teaches nothing new, any other step ends the
 * streak of stale ones, and the limits below apply within one streak.
 */

const MEMORY_STEPS = 64;

/** Repeats of a single step. */
const SAME_STEP_LIMIT = 5;
/** Repeats of any steps, the last few of them on their third time round. One more pass is often a final check. */
const CYCLE_LIMIT = 7;
const THIRD_ROUND_LIMIT = 3;
/** Replies whose calls differ but keep getting one failure, or one long output. */
const SAME_ANSWER_LIMIT = 7;
/** Replies of any stale kind. Many different questions may well share a short answer such as "OK". */
const STALE_LIMIT = 20;

export interface Step {
  call: string;
  output: string | null;
  label: string;
  turn: string | undefined;
  wrote: boolean;
  /** The output is a failure or is long, so that getting it again is no coincidence. */
  telling: boolean;
}

interface Stale {
  label: string;
  repeat: boolean;
  telling: boolean;
  /** The first stale step of its model reply. Its siblings were chosen before the agent could know better. */
  opensTurn: boolean;
}

export interface Repeats {
  steps: readonly (readonly [call: string, output: string | null, stale?: Stale])[];
  turn?: string | undefined;
}

export interface Streak {
  /** How many more stale steps the nearest limit allows. Zero or less is a loop. */
  stepsLeft: number;
  length: number;
  labels: string[];
}

export function remember(memory: Repeats, step: Step): Repeats {
  const repeat = memory.steps.some(([call, output]) => call === step.call && output === step.output);
  const oldNews = !step.wrote && step.output !== null && memory.steps.some(([, output]) => output === step.output);
  const opensTurn = step.turn === undefined || step.turn !== memory.turn || !memory.steps.at(-1)?.[2];
  const stale = { label: step.label, repeat, telling: step.telling, opensTurn };
  const entry: Repeats["steps"][number] =
    repeat || oldNews ? [step.call, step.output, stale] : [step.call, step.output];
  return { steps: [...memory.steps, entry].slice(-MEMORY_STEPS), turn: step.turn };
}

/** Whether the same call gave another output last time. */
export function outputChanged(memory: Repeats, step: Step): boolean {
  const before = memory.steps.findLast(([call]) => call === step.call);
  return before !== undefined && before[1] !== step.output;
}

export function endStreak(memory: Repeats): Repeats {
  return { steps: memory.steps.map(([call, output]) => [call, output]) };
}

/** Null when the last step made progress. */
export function streakOf({ steps }: Repeats): Streak | null {
  const streak = steps
    .slice(steps.findLastIndex(([, , stale]) => !stale) + 1)
    .flatMap(([call, output, stale]) => (stale ? [{ ...stale, output, pair: `${call}:${output}` }] : []));
  const last = streak.at(-1);
  if (!last) return null;
  const repeats = streak.filter((step) => step.repeat).map((step) => step.pair);
  const thirdRound = repeats.length - new Set(repeats).size;
  const turns = streak.filter((step) => step.opensTurn);
  const stepsLeft = Math.min(
    SAME_STEP_LIMIT - repeats.filter((pair) => pair === last.pair).length,
    Math.max(CYCLE_LIMIT - repeats.length, THIRD_ROUND_LIMIT - thirdRound),
    SAME_ANSWER_LIMIT - turns.filter((step) => step.telling && step.output === last.output).length,
    STALE_LIMIT - turns.length,
  );
  return { stepsLeft, length: streak.length, labels: [...new Set(streak.map((step) => step.label))] };
}

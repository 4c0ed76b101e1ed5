import { PRESETS, spentOn } from "../../core/budget.ts";
import { formatCount, formatDuration, plural } from "../../core/text.ts";
import type { Replayed } from "./replay.ts";

/** The next healthy run may well be somewhat larger than the largest so far. */
const HEADROOM = 1.25;
const ROUND_DIGITS = [1, 1.5, 2, 3, 4, 5, 7.5];
const ROUND_MINUTES = [2, 5, 10, 15, 20, 30, 45];

export interface Suggestion {
  /** The text of a budget file. */
  file: string;
  /** Of all the runs, from 0 to 1. */
  stoppedShare: number;
}

/** Limits above every run that did not loop, so that the runs which it stops are exactly those that did. */
export function suggest(runs: readonly Replayed[], explorationLimit: number): Suggestion {
  const healthy = runs.filter(({ looped }) => !looped);
  const stopped = runs.length - healthy.length;
  const most = (amount: (run: Replayed) => number): number =>
    healthy.reduce((max, run) => Math.max(max, amount(run)), 0);
  const [tokens, timeMs] = [most(({ spend }) => spentOn("tokens", spend)), most(({ uncappedMs }) => uncappedMs)];
  const cutOff = healthy.filter((run) => run.cutOff);
  const stoppedShare = stopped / runs.length;
  const percent = Number((stoppedShare * 100).toFixed(1));
  const sections = [
    `# Fitted by \`belay replay --suggest\` to ${plural(runs.length, "past run")}.
# It would have stopped ${formatCount(stopped)} of them (${percent}%)${stopped > 0 ? ": those that looped" : ""}.`,
    ...(cutOff[0]
      ? [
          `# Warning: a limit cut off ${plural(cutOff.length, "job")} unfinished, such as ${cutOff[0].id}. Such work may need more than these limits.`,
        ]
      : []),
    ...incompleteWarning(healthy, "tokens", "token counts"),
    ...incompleteWarning(healthy, "time", "times"),
    tokens > 0
      ? `# The largest run that did not loop used ${formatCount(tokens)} tokens. Cache reads are not counted.
token_budget_per_task: ${roundTokens(tokens * HEADROOM)}`
      : "# token_budget_per_task is left at its default: no run without a loop has a token count.",
    timeMs > 0
      ? `# The longest run that did not loop took ${formatDuration(timeMs)}.
time_budget_seconds: ${roundMinutes((timeMs * HEADROOM) / 60_000) * 60}`
      : "# time_budget_seconds is left at its default: no run without a loop has a time.",
    `# How often the same unchanged lines may be read. The runs were replayed with this value.
repeated_exploration_limit: ${explorationLimit}`,
  ];
  return { file: `${sections.join("\n\n")}\n`, stoppedShare };
}

function incompleteWarning(healthy: readonly Replayed[], limit: "tokens" | "time", what: string): string[] {
  const count = healthy.filter(({ untried }) => untried[limit]).length;
  if (count === 0) return [];
  return [
    `# The ${what} of ${plural(count, "run")} are missing or incomplete, so this file may stop more runs than it says.`,
  ];
}

function roundTokens(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return Math.max(PRESETS.small.tokens, (ROUND_DIGITS.find((digits) => digits * power >= least) ?? 10) * power);
}

function roundMinutes(least: number): number {
  return ROUND_MINUTES.find((minutes) => minutes >= least) ?? Math.ceil(least / 60) * 60;
}

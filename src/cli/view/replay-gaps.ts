import type { Replayed } from "../../analysis/replay/replay.ts";
import { countLacks, type Lack, SIGNAL_GROUPS, type SignalGroup } from "../../analysis/replay/untried.ts";
import { formatCount, plural } from "../../core/text.ts";
import type { Skipped } from "../replay-sources.ts";

// The words for what a replay could not read, try or judge.

const MAX_FILES = 5;

const LIMITS: Readonly<Record<SignalGroup, string>> = {
  loops: "Loop detection",
  tokens: "The token limit",
  time: "The time limit",
  cost: "The cost limit",
};

const LACKS: Readonly<Record<Lack, string>> = {
  no_usage: "no token counts are on record",
  unreadable_usage: "some token counts cannot be read",
  no_times: "no times are on record",
  no_steps: "no calls are on record",
  missing_results: "some calls have no result on record",
  missing_replies: "some replies have no token counts",
  missing_subagents: "a subagent's transcript is missing",
  skipped_lines: "some lines were skipped",
};

export function skippedNotes({ cut, unknown, first, files }: Skipped): string[] {
  const notes = files.slice(0, MAX_FILES).map(({ file, why }) => `Left out: ${file} ${why}`);
  if (files.length > MAX_FILES)
    notes.push(`Left out: ${formatCount(files.length - MAX_FILES)} more, which --json lists.`);
  if (!first) return notes;
  const counts = `${formatCount(cut)} cut short or not JSON, ${formatCount(unknown)} of an unknown kind`;
  const where = "line" in first ? `${first.file}:${first.line}` : `message ${first.message} of ${first.file}`;
  return [...notes, `Skipped ${plural(cut + unknown, "transcript line")} (${counts}). The first is ${where}.`];
}

/** One line for each reason, such as "Not tried in full: tokens, cost (no token counts are on record)." */
export function untriedOnRun({ untried }: Replayed): string[] {
  return [...new Set(Object.values(untried))].map((lack) => {
    const limits = SIGNAL_GROUPS.filter((limit) => untried[limit] === lack);
    return `Not tried in full: ${limits.join(", ")} (${LACKS[lack]}).`;
  });
}

/** One line for each limit that could not be tried on every run. */
export function untriedOnAll(runs: readonly Replayed[]): string[] {
  return SIGNAL_GROUPS.flatMap((limit) => {
    const lacks = countLacks(runs, limit);
    if (lacks.length === 0) return [];
    const total = lacks.reduce((sum, [, count]) => sum + count, 0);
    const reasons = lacks.map(([lack, count]) => LACKS[lack] + (lacks.length > 1 ? ` (${formatCount(count)})` : ""));
    const share = `${formatCount(total)} of ${plural(runs.length, "run")}`;
    return [`${LIMITS[limit]} could not be tried on ${share}: ${reasons.join("; ")}.`];
  });
}

export function unjudgedCalls(runs: readonly Replayed[]): string[] {
  const unjudged = runs.reduce((sum, run) => sum + run.unjudged, 0);
  const unhooked = runs.reduce((sum, run) => sum + run.unhooked, 0);
  const lines: string[] = [];
  if (unjudged > 0)
    lines.push(`It could not judge ${formatCount(unjudged)} of those, which are not on record in full.`);
  if (unhooked > 0)
    lines.push(`It would not have seen ${plural(unhooked, "other call")}, such as polls and hosted web searches.`);
  return lines;
}

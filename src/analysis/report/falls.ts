import { formatCount, plural } from "../../core/text.ts";
import type { PolicyHistory } from "./changes.ts";
import { outcomesOf } from "./outcomes.ts";
import type { Outcomes, Warning } from "./report.ts";
import { percent, timeText } from "./words.ts";

const MIN_JOBS = 10;
const MIN_FALL_POINTS = 15;
const MIN_STANDARD_ERRORS = 2;

/** A large fall, with enough jobs on both sides that chance is an unlikely cause. Null for any other. */
export function fallText(before: Outcomes, after: Outcomes): string | null {
  const [earlier, later] = [before.jobs - before.open, after.jobs - after.open];
  if (Math.min(earlier, later) < MIN_JOBS) return null;
  const fall = before.done / earlier - after.done / later;
  const pooled = (before.done + after.done) / (earlier + later);
  const standardError = Math.sqrt(pooled * (1 - pooled) * (1 / earlier + 1 / later));
  if (Math.round(fall * 100) < MIN_FALL_POINTS || fall < MIN_STANDARD_ERRORS * standardError) return null;
  const share = ({ completion }: Outcomes, jobs: number): string => `${percent(completion)} of ${plural(jobs, "job")}`;
  return `fell from ${share(before, earlier)} to ${share(after, later)}`;
}

/** Sets the jobs under each policy against those under the one before. A policy that ended before `sinceMs` is past. */
export function fallsAfterChanges({ jobs, changes }: PolicyHistory, sinceMs: number): Warning[] {
  return changes.flatMap(({ index, change }, place) => {
    // A policy that was changed again at once has too few jobs to stand as the time before.
    const start = Math.max(0, Math.min(changes[place - 1]?.index ?? 0, index - MIN_JOBS));
    const under = jobs.slice(index, changes[place + 1]?.index);
    const after = outcomesOf(under);
    const fall = under.some(({ atMs }) => atMs >= sinceMs) && fallText(outcomesOf(jobs.slice(start, index)), after);
    if (!fall) return [];
    const settings = change.settings.map(({ name, from, to }) => `${name} from ${from} to ${to}`);
    const text =
      `Completion of the jobs sent to lane ${change.lane} ${fall} after its policy changed at ` +
      `${timeText(change.at)} UTC: ${settings.join("; ")}.${dropsText(after)}`;
    return [{ kind: "completion_fell", lane: change.lane, text }];
  });
}

export function dropsText({ dropped }: Outcomes): string {
  return dropped > 0 ? ` Of those, ${formatCount(dropped)} ${dropped === 1 ? "was" : "were"} dropped unrun.` : "";
}

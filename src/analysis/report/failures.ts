import { formatCount, plural } from "../../core/text.ts";
import type { JobFacts } from "./facts.ts";
import { groupBy, lastOf } from "./lists.ts";
import type { Cause, Streak, Warning } from "./report.ts";
import { iso } from "./words.ts";

const MIN_STREAK = 4;
const MIN_EXHAUSTED = 3;
const MIN_EXHAUSTED_SHARE = 0.2;

// Each of these takes the jobs or the failures of one lane, in the order of submission.

/** The commonest first. */
export function causesOf(failures: JobFacts["failures"]): Cause[] {
  return [...groupBy(failures, ({ cause }) => cause)]
    .map(([cause, all]) => ({ cause, jobs: all.length, job: lastOf(all).job, reason: lastOf(all).reason }))
    .sort((a, b) => b.jobs - a.jobs);
}

/** The longest first. Only a success ends one: a job that was dropped shows nothing to have been mended. */
export function streaksOf(jobs: readonly JobFacts[]): Streak[] {
  const streaks: Streak[] = [];
  for (const family of groupBy(jobs, (job) => job.family).values()) {
    let run: JobFacts[] = [];
    const close = (ongoing: boolean): void => {
      const [first, last] = [run[0], run.at(-1)];
      if (first && last && run.length >= MIN_STREAK)
        streaks.push({ title: last.title, failures: run.length, from: iso(first.atMs), to: iso(last.atMs), ongoing });
      run = [];
    };
    for (const job of family) {
      if (job.outcome === "failed") run.push(job);
      if (job.outcome === "done") close(false);
    }
    close(true);
  }
  return streaks.sort((a, b) => b.failures - a.failures);
}

/** A few hard jobs among many are no pattern, unless they are all the same task. */
export function unclearTasks(lane: string, jobs: readonly JobFacts[]): Warning[] {
  const exhausted = jobs.filter((job) => job.exhaustedRetries);
  const ran = jobs.filter((job) => job.exhaustedRetries || job.outcome === "done" || job.outcome === "failed");
  const [commonest] = [...groupBy(exhausted, (job) => job.family).values()].sort((a, b) => b.length - a.length);
  if (!commonest || exhausted.length < MIN_EXHAUSTED) return [];
  if (commonest.length < MIN_EXHAUSTED && exhausted.length < ran.length * MIN_EXHAUSTED_SHARE) return [];
  const { id, title } = lastOf(commonest);
  const text =
    `On lane ${lane}, ${formatCount(exhausted.length)} of ${plural(ran.length, "job")} used up their retries (L1), ` +
    `such as ${id}, "${title}". The task is more likely unclear than the budget too small: ` +
    "say what done means, or split it, before you raise a limit.";
  return [{ kind: "unclear_task", lane, text }];
}

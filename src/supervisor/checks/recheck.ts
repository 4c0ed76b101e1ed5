import { listAttempts } from "../../store/attempts.ts";
import type { AttemptContext } from "../guard/context.ts";
import { runStages, type StagesResult } from "./stages.ts";

/**
 * A review vouches for files that have passed the checks. A person may edit them, or roll them back, while the job is
 * handed off or the reviewer reads, and then the checks run again. Null if the files are as they were checked.
 */
export async function recheckIfChanged(
  context: AttemptContext,
  earlier: StagesResult | null,
): Promise<StagesResult | null> {
  const { rt, job, tracker, writer } = context;
  const attempts = await rt.store.read((tx) => listAttempts(tx, job));
  const before = earlier?.checked ?? attempts.findLast(({ end }) => end?.checked)?.end?.checked;
  if (before === undefined) return null;
  const changes = await tracker.useFresh((snapshots, after) => snapshots.changes([{ before, after }]));
  if (changes?.length === 0) return null;

  await writer.pass([{ type: "notice", text: "The files have changed since the checks passed, so those run again." }]);
  const result = await runStages(context, job.answer ?? "");
  const failures = result.ending.type === "failed" ? result.ending.failures : [];
  const isOptional = (command: string | undefined): boolean =>
    job.policy.checks.some((check) => check.optional && check.command === command);
  // The author has had its tries at an optional check.
  return failures.length > 0 && failures.every(({ check }) => isOptional(check))
    ? { ...result, ending: { type: "answered" } }
    : result;
}

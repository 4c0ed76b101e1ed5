import { join } from "node:path";
import type { Ending } from "../../core/job.ts";
import type { Check } from "../../core/policy.ts";
import { testChanges } from "../../core/test-files.ts";
import { listAttempts } from "../../store/attempts.ts";
import type { AttemptContext } from "../guard/context.ts";
import { runCheck, runLoggedCheck } from "./run-check.ts";
import type { Findings } from "./stage.ts";

/** Runs the checks of the job's policy, such as `npm test`. */
export async function runProjectChecks(context: AttemptContext, findings: Findings): Promise<Findings> {
  const checks = [...findings.checks];
  const failures = [...findings.failures];
  for (const check of context.job.policy.checks) {
    if (context.writer.halt) break;
    const { failure } = await runLoggedCheck(context, check);
    checks.push({ command: check.command, ok: !failure });
    if (failure) failures.push(failure);
  }
  return { ...findings, checks, failures };
}

/** Hands the job to a person if a check that used to fail passes now that a test file is gone. */
export async function findDeletedTests(context: AttemptContext, findings: Findings): Promise<Findings> {
  const { checks } = context.job.policy;
  const hasFailed = ({ command }: Check): boolean =>
    findings.failures.some((failure) => failure.of === "check" && failure.check === command);
  // A failing optional check may yet be skipped, which must not let a deleted test through.
  const willBeRetried = checks.some((check) => !check.optional && hasFailed(check));
  if (willBeRetried || context.writer.halt) return findings;
  const passed = checks.filter((check) => !hasFailed(check));
  const ending = await passesByDeletion(context, passed);
  return ending ? { ...findings, ending } : findings;
}

async function passesByDeletion(context: AttemptContext, passed: readonly Check[]): Promise<Ending | null> {
  const summary = passed.length > 0 ? await context.tracker.summary() : null;
  const files = testChanges(summary?.changes ?? []).deleted;
  if (!summary || files.length === 0) return null;
  const earlier = await context.rt.store.read((tx) => listAttempts(tx, context.job));
  // Stored attempts are redacted, and a check's command may hold a secret.
  const { redact } = context.rt.secrets;
  const seenFailing = passed.find(({ command }) =>
    earlier.some(({ end }) => end?.checks.some((each) => each.command === redact(command) && !each.ok)),
  );
  const failing = seenFailing ?? (await failingAtStart(context, passed, summary.start));
  return failing ? { type: "tests_deleted", check: failing.command, files } : null;
}

/**
 * The agent may delete a failing test before Belay has seen it fail, so the checks run on a copy of the starting files.
 */
async function failingAtStart(
  context: AttemptContext,
  checks: readonly Check[],
  start: string,
): Promise<Check | undefined> {
  const copy = join(context.scratch, "start");
  await context.writer.pass([
    {
      type: "notice",
      text: "A test file was deleted, so the checks also run on a copy of the tree as the job found it.",
    },
  ]);
  const copied = await context.tracker.use((snapshots) => snapshots.copy(start, copy).then(() => true));
  for (const check of checks) if (!copied || (await runCheck(context, check, copy)).failure) return check;
  return undefined;
}

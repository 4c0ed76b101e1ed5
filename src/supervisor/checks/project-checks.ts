import { join } from "node:path";
import { type CheckResult, type Ending, failedWith, type JobFailure } from "../../core/job.ts";
import type { Check } from "../../core/policy.ts";
import { testChanges } from "../../core/test-files.ts";
import { listAttempts } from "../../store/attempts.ts";
import type { Live } from "../guard/context.ts";
import { runCheck, runLoggedCheck } from "./run-check.ts";

/** Runs every check after the agent has answered, so that it learns of all its failures at once. */
export async function finalChecks(live: Live): Promise<{ ending: Ending; checks: CheckResult[] }> {
  const failures: JobFailure[] = [];
  const checks: CheckResult[] = [];
  const passed: Check[] = [];
  for (const check of live.job.policy.checks) {
    if (live.gate.halt) break;
    const { failure } = await runLoggedCheck(live, check);
    checks.push({ command: check.command, ok: !failure });
    if (failure) failures.push(failure);
    else passed.push(check);
  }
  // A failing optional check may yet be skipped, which must not let a deleted test through.
  const requiredPass = failures.every((failure) =>
    live.job.policy.checks.some(({ command, optional }) => optional && command === failure.check),
  );
  const suspect = requiredPass && !live.gate.halt ? await passesByDeletion(live, passed) : null;
  return { ending: suspect ?? (failures.length > 0 ? failedWith(failures) : { type: "answered" }), checks };
}

async function passesByDeletion(live: Live, passed: readonly Check[]): Promise<Ending | null> {
  const summary = passed.length > 0 ? await live.tracker.summary() : null;
  const files = testChanges(summary?.changes ?? []).deleted;
  if (!summary || files.length === 0) return null;
  const earlier = await live.rt.store.read((tx) => listAttempts(tx, live.job));
  // Stored attempts are redacted, and a check's command may hold a secret.
  const { redact } = live.rt.secrets;
  const seenFailing = passed.find(({ command }) =>
    earlier.some(({ end }) => end?.checks.some((each) => each.command === redact(command) && !each.ok)),
  );
  const failing = seenFailing ?? (await failingAtStart(live, passed, summary.start));
  return failing ? { type: "tests_deleted", check: failing.command, files } : null;
}

/** The agent may delete a failing test before Belay has ever seen it fail. A copy of the starting tree tells. */
async function failingAtStart(live: Live, checks: readonly Check[], start: string): Promise<Check | undefined> {
  const copy = join(live.scratch, "start");
  await live.gate.pass([
    {
      type: "notice",
      text: "A test file was deleted, so the checks also run on a copy of the tree as the job found it.",
    },
  ]);
  const copied = await live.tracker.use((snapshots) => snapshots.copy(start, copy).then(() => true));
  for (const check of checks) if (!copied || (await runCheck(live, check, copy)).failure) return check;
  return undefined;
}

import type { AttemptContext } from "../guard/context.ts";
import { runLoggedCheck } from "./run-check.ts";
import type { Findings } from "./stage.ts";

/** Runs the checks of the job's policy, such as `npm test`. */
export async function runProjectChecks(context: AttemptContext, findings: Findings): Promise<Findings> {
  const checks = [...findings.checks];
  const failures = [...findings.failures];
  const outputs = new Map<string, string>();
  for (const check of context.job.policy.checks) {
    if (context.writer.halt) break;
    const { failure, output } = await runLoggedCheck(context, check);
    checks.push({ command: check.command, ok: !failure });
    if (failure) failures.push(failure);
    else outputs.set(check.command, output);
  }
  return { ...findings, checks, failures, outputs };
}

import { type CheckResult, type Ending, failedWith } from "../../core/job.ts";
import type { AttemptContext } from "../guard/context.ts";
import { commitInWorktree } from "./commit.ts";
import { checkEvidence } from "./evidence.ts";
import { findDeletedTests, runProjectChecks } from "./project-checks.ts";
import type { Findings, Stage } from "./stage.ts";

/** What follows an agent's answer, in order. Every stage runs, so that the agent learns of all its failures at once. */
const STAGES: readonly Stage[] = [
  // Before the checks, so that nothing which they write can pass for the agent's artifact.
  checkEvidence,
  runProjectChecks,
  findDeletedTests,
  // After the checks, because a check may itself report to a breaker.
  addScriptEscalations,
  // Last, because only work that has passed everything else is committed.
  commitInWorktree,
];

export async function runStages(
  context: AttemptContext,
  answer: string,
): Promise<{ ending: Ending; checks: readonly CheckResult[] }> {
  let findings: Findings = { answer, checks: [], failures: [] };
  for (const stage of STAGES) findings = await stage(context, findings);
  const { checks, failures, ending } = findings;
  if (ending) return { ending, checks };
  return { ending: failures.length > 0 ? failedWith(failures) : { type: "answered" }, checks };
}

/** A script that gave up, through `belay breaker record-error`, is the first thing that a person should read. */
async function addScriptEscalations({ scripts }: AttemptContext, findings: Findings): Promise<Findings> {
  return { ...findings, failures: [...scripts.failures(), ...findings.failures] };
}

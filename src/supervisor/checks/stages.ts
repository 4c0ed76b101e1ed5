import { type Ending, failedWith } from "../../core/job.ts";
import type { AttemptContext } from "../guard/context.ts";
import { commitInWorktree } from "./commit.ts";
import { checkEvidence } from "./evidence.ts";
import { runOriginalChecks } from "./original-checks.ts";
import { runProjectChecks } from "./project-checks.ts";
import { checkProtectedPaths } from "./protected-paths.ts";
import type { Findings, Stage } from "./stage.ts";

/** What follows an agent's answer, in order. Every stage runs, so that the agent learns of all its failures at once. */
const STAGES: readonly Stage[] = [
  // First, so that the checks run on the protected files as they were.
  checkProtectedPaths,
  // Before the checks, so that nothing which they write can pass for the agent's artifact.
  checkEvidence,
  runProjectChecks,
  // Again, because a check runs the job's code.
  checkProtectedPaths,
  // After the checks, because a check may itself report to a breaker.
  addScriptEscalations,
  runOriginalChecks,
  // Last, because only work that has passed everything else is committed.
  commitInWorktree,
];

export interface StagesResult extends Pick<Findings, "checks" | "originals"> {
  ending: Ending;
  /** For a job that is to be reviewed: the snapshot of the files as the stages left them. */
  checked: string | undefined;
}

export async function runStages(context: AttemptContext, answer: string): Promise<StagesResult> {
  let findings: Findings = { answer, checks: [], outputs: new Map(), failures: [] };
  for (const stage of STAGES) findings = await stage(context, findings);
  const { checks, originals, failures } = findings;
  const ending = findings.ending ?? (failures.length > 0 ? failedWith(failures) : { type: "answered" });
  const checked = context.job.policy.review && (await context.tracker.useFresh(async (_, id) => id));
  return { ending, checks, originals, checked: checked ?? undefined };
}

/** A script that gave up, through `belay breaker record-error`, is the first thing that a person should read. */
async function addScriptEscalations({ scripts }: AttemptContext, findings: Findings): Promise<Findings> {
  return { ...findings, failures: [...scripts.failures(), ...findings.failures] };
}

import type { CheckResult, Ending, JobFailure } from "../../core/job.ts";
import type { OriginalChecks } from "../../core/originals/findings.ts";
import type { AttemptContext } from "../guard/context.ts";

/** What the stages have found so far about an agent's answer. */
export interface Findings {
  answer: string;
  /** Each command that was run, for the job's record. */
  checks: readonly CheckResult[];
  /** By command, the output of each of the project's checks that passed, not yet redacted. */
  outputs: ReadonlyMap<string, string>;
  /** Set if the job has changed its checks. */
  originals?: OriginalChecks;
  /** These go back to the agent together. */
  failures: readonly JobFailure[];
  /** Set by a stage whose finding does not go up the ladder as a failure does. It takes the place of the failures. */
  ending?: Ending;
}

/** One test of whether a job is done. It returns the findings with its own added. */
export type Stage = (context: AttemptContext, findings: Findings) => Promise<Findings>;

/** Nothing has failed so far, except perhaps optional checks. */
export function mayBeDone({ job, writer }: AttemptContext, { ending, failures }: Findings): boolean {
  const isOptional = ({ check }: JobFailure): boolean =>
    job.policy.checks.some((each) => each.optional && each.command === check);
  return !writer.halt && !ending && failures.every(isOptional);
}

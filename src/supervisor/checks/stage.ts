import type { CheckResult, Ending, JobFailure } from "../../core/job.ts";
import type { AttemptContext } from "../guard/context.ts";

/** What the stages have found so far about an agent's answer. */
export interface Findings {
  answer: string;
  /** Each command that was run, for the job's record. */
  checks: readonly CheckResult[];
  /** These go back to the agent together. */
  failures: readonly JobFailure[];
  /** Set by a stage whose finding is for a person to decide. It takes the place of the failures. */
  ending?: Ending;
}

/** One test of whether a job is done. It returns the findings with its own added. */
export type Stage = (context: AttemptContext, findings: Findings) => Promise<Findings>;

import { formatReading, usedUp } from "./budget.ts";
import type { Job, Turn } from "./job.ts";
import type { Spend } from "./spend.ts";

export type Admission = { type: "start"; turn: Turn } | { type: "refuse"; reason: string };

/** May this job start an attempt? Every launch, first or not, comes through here. */
export function admit(job: Job, spend: Spend, host: { sandboxProblem: string | null }): Admission {
  if (job.status.state !== "queued") return { type: "refuse", reason: `Job ${job.id} is ${job.status.state}.` };
  if (job.policy.sandbox === "require" && job.status.turn.cause !== "by_hand" && host.sandboxProblem) {
    return {
      type: "refuse",
      reason: `The job requires a sandbox, but ${host.sandboxProblem}. Mend that, or use --sandbox auto.`,
    };
  }
  const spent = usedUp(job.policy.budget.limits, spend);
  if (spent.length === 0) return { type: "start", turn: job.status.turn };
  const used = spent.map(formatReading).join(" and ");
  const flags = spent.map(({ meter }) => `--${meter}`).join(" and ");
  return { type: "refuse", reason: `Job ${job.id} has used ${used}. Give it more with ${flags}.` };
}

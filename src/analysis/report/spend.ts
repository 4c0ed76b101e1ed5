import type { Amount, JobFacts } from "./facts.ts";
import { groupBy, sum } from "./lists.ts";
import type { Spent } from "./report.ts";

/** A job is charged with all that its descendants use. This leaves each job its own part, so that sums count it once. */
export function withOwnSpend(jobs: readonly JobFacts[]): JobFacts[] {
  const childrenOf = groupBy(jobs, ({ parent }) => parent);
  return jobs.map((job) => {
    const children = childrenOf.get(job.id);
    if (!children) return job;
    const own = (meter: "tokens" | "cost"): number =>
      Math.max(0, job[meter].amount - sum(children.map((child) => child[meter].amount)));
    // No agent delegates for nothing: if all that is known came from its children, its own usage was not seen.
    const wasSeen = own("tokens") > 0;
    return {
      ...job,
      tokens: { amount: own("tokens"), isWhole: job.tokens.isWhole && wasSeen },
      cost: { amount: own("cost"), isWhole: job.cost.isWhole && wasSeen },
    };
  });
}

export function spentBy(jobs: readonly JobFacts[]): Spent {
  const tokens = totalOf(jobs.map((job) => job.tokens));
  const cost = totalOf(jobs.map((job) => job.cost));
  return {
    tokens: tokens.amount,
    cost_usd: cost.amount,
    jobs_without_tokens: tokens.unknown,
    jobs_without_cost: cost.unknown,
  };
}

function totalOf(amounts: readonly Amount[]): { amount: number | null; unknown: number } {
  const amount = Number(sum(amounts.map((each) => each.amount)).toFixed(6));
  const unknown = amounts.filter(({ isWhole }) => !isWhole).length;
  return { amount: unknown > 0 && amount === 0 ? null : amount, unknown };
}

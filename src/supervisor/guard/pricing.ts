import { loadPriceTable } from "../../agents/price-table.ts";
import type { Budget } from "../../core/budget.ts";
import type { ReplyUsage } from "../../core/events.ts";
import { type Job, laneFor } from "../../core/job.ts";
import { priceReply } from "../../core/prices.ts";

/** `budget` is what is left to the job, also of its ancestors' limits. */
export type Pricer = (reply: ReplyUsage, budget: Budget) => ReplyUsage;

/** Gives the function that prices these replies of a job. The price table is loaded only if one of them needs it. */
export async function pricerFor({ policy, status }: Job, replies: readonly ReplyUsage[]): Promise<Pricer> {
  const cause = status.state === "running" ? status.cause : "start";
  // Each hook of an agent started by hand is a new process, which would load the table again for every call.
  const isWanted = cause !== "by_hand" || policy.budget.limits.cost !== undefined;
  if (!isWanted || replies.every(({ costUsd }) => costUsd !== null)) return (reply) => reply;

  const table = await loadPriceTable();
  const lane = laneFor(policy, { cause });
  const hasDailyCap = policy.daily.cost !== undefined || lane.daily.cost !== undefined;
  return (reply, budget) => {
    const isLimited = hasDailyCap || budget.limits.cost !== undefined;
    return priceReply({ ...reply, model: reply.model ?? lane.model }, { own: policy.prices ?? [], table, isLimited });
  };
}

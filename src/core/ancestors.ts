import { type Budget, spentOn, usedUp } from "./budget.ts";
import { BelayError } from "./errors.ts";
import { overspent } from "./guard.ts";
import type { JobGuard } from "./guard-state.ts";
import { type Lane, mapLanes, type Policy } from "./policy.ts";
import { narrowest } from "./sandbox/settings.ts";
import { combineTokens, type Spend } from "./spend.ts";
import { roleWithin } from "./write-scope.ts";

/** An ancestor's budget, and what its whole tree has used of it. */
export interface Account {
  budget: Budget;
  state: JobGuard;
}

/**
 * A job's budget, cut down to what its ancestors have left. They come nearest first. Time is not among it: children run
 * beside their parent, and are given their share of it when they are submitted.
 */
export function sharedBudget(budget: Budget, own: JobGuard, ancestors: readonly Account[]): Budget {
  const shared = { ...budget, limits: { ...budget.limits } };
  let bounds = !budget.independent;
  for (const [index, { budget: theirs, state }] of ancestors.entries()) {
    shared.subagents = Math.min(shared.subagents, own.spawned + theirs.subagents - state.spawned);
    shared.subagentDepth = Math.min(shared.subagentDepth, theirs.subagentDepth - index - 1);
    for (const meter of bounds ? (["tokens", "cost"] as const) : []) {
      const limit = theirs.limits[meter];
      if (limit === undefined) continue;
      const left = limit - spentOn(meter, state.spend);
      shared.limits[meter] = Math.min(shared.limits[meter] ?? Infinity, Math.max(0, spentOn(meter, own.spend) + left));
    }
    bounds &&= !theirs.independent;
  }
  return shared;
}

/** Charges an ancestor with what a descendant has used between two of its states. */
export function chargeAncestor(ancestor: JobGuard, descendant: string, before: JobGuard, after: JobGuard): JobGuard {
  const { spend } = ancestor;
  const tokens = combineTokens(after.spend.tokens, before.spend.tokens, (now, then) => now - then);
  const costUsd = after.spend.costUsd - before.spend.costUsd;
  // As a bill, so that the ancestor's own bill, when it comes, is added to this and does not replace it.
  const bill = `job ${descendant}`;
  return {
    ...ancestor,
    spawned: ancestor.spawned + after.spawned - before.spawned,
    spend: {
      ...spend,
      tokens: combineTokens(spend.tokens, tokens, (a, b) => a + b),
      usage: spend.usage === "none" || after.spend.usage === "unreadable" ? after.spend.usage : spend.usage,
      costUsd: spend.costUsd + costUsd,
      unpriced: spend.unpriced || after.spend.unpriced,
      bills: { ...spend.bills, [bill]: (spend.bills[bill] ?? 0) + costUsd },
    },
  };
}

/** The policy that a child gets: what was asked for, under its parent's rules. It throws if that would be a gain. */
export function childPolicy(asked: Policy, parent: Policy, parentSpend: Spend): Policy {
  if (!roleWithin(asked.role, parent.role)) {
    throw new BelayError(
      "refused",
      `A ${parent.role.name} cannot delegate to the ${asked.role.name} role, which may do more. Leave out --role.`,
    );
  }
  if (asked.lane.foreground !== null && parent.role.write !== null) {
    throw new BelayError(
      "refused",
      `Belay cannot hold lane ${asked.lane.name} to a role, so a ${parent.role.name} cannot delegate to it. Use a lane with hooks.`,
    );
  }
  if (asked.allowCheckChanges && !parent.allowCheckChanges)
    throw new BelayError(
      "refused",
      "This job may not change its checks, so its children may not. Leave out --allow-check-changes.",
    );
  const { limits } = asked.budget;
  const leftMs = Math.max(0, (parent.budget.limits.time ?? Infinity) - parentSpend.timeMs);
  const restricted = (lane: Lane): Lane => ({
    ...lane,
    unsetEnv: [...new Set([...lane.unsetEnv, ...parent.lane.unsetEnv])],
    sandbox: narrowest(lane.sandbox, parent.lane.sandbox),
  });
  return {
    ...mapLanes(asked, restricted),
    protect: [...new Set([...parent.protect, ...asked.protect])],
    rules: parent.rules,
    // The parent may have edited the files that these come from.
    addresses: parent.addresses,
    approvals: { ...parent.approvals, onAsk: asked.approvals.onAsk === "deny" ? "deny" : parent.approvals.onAsk },
    budget: { ...asked.budget, limits: { ...limits, time: Math.min(limits.time ?? Infinity, leftMs) } },
  };
}

/** Why a job may start no child now, or null. `budget` is its shared one. */
export function whyNoChild(budget: Budget, { spawned, spend }: JobGuard): string | null {
  const spent = overspent(usedUp(budget.limits, spend));
  if (spent) return spent.reason;
  if (budget.subagentDepth < 1) return "Children may not nest any deeper (max_subagent_depth). Do the work yourself.";
  return spawned < budget.subagents
    ? null
    : "No more children or subagents may be started (max_subagents). Do the work yourself.";
}

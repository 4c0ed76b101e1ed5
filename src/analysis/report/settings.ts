import { canonicalJson, shortDigest } from "../../core/digest.ts";
import type { Lane, Override, Policy } from "../../core/policy.ts";
import { formatCount, formatDuration, formatUsd } from "../../core/text.ts";
import type { JobHistory } from "../../store/report.ts";

export const NONE = "none";

/** What a job's frozen policy shows of the lane that it was sent to. */
export interface FrozenPolicy {
  lane: string;
  /** The commit that the settings were read from. Those of another are not an earlier state of the same file. */
  ref: string | null;
  /** Names and values as a JSON object, since text is small and quick to compare. */
  settings: string;
  /** The other settings, without those that the job overrode. */
  varying: readonly Varying[];
}

interface Varying {
  name: string;
  value: string;
  /** Only jobs of one sort can be expected to have the same value. */
  sort: string;
}

/** Null for a child, whose settings are partly its parent's. */
export function frozenPolicy({ job }: JobHistory): FrozenPolicy | null {
  const { policy } = job;
  const [lane] = policy.route;
  if (!lane || job.ancestors.length > 0) return null;
  return {
    lane: lane.name,
    ref: policy.source.ref,
    settings: JSON.stringify(settingsOf(lane, policy)),
    varying: varyingOf(lane, policy),
  };
}

/** What a flag can set, or the job's role decides. */
function varyingOf(lane: Lane, { route, role, needs, budget, checks, overridden }: Policy): Varying[] {
  const setting = (name: string, value: string, flag?: Override, sort = role.name): Varying[] =>
    flag && overridden.includes(flag) ? [] : [{ name, value, sort }];
  // A job's fallbacks are those fit for it.
  const fitness = JSON.stringify([role.name, needs.toSorted()]);
  // A check's `recovery` follows the project's breakers, whose change is named already.
  const ownOfChecks = checks.map(({ recovery: _, ...own }) => own);
  return [
    ...setting("fallback", listed(route.slice(1).map(({ name }) => name)), "fallback", fitness),
    ...setting("model", lane.model ?? "default", "model", ""),
    ...setting("checks", fingerprint(ownOfChecks), "checks"),
    ...setting("token_budget_per_task", shown(budget.limits.tokens, formatCount), "tokens"),
    ...setting("time_budget_seconds", shown(budget.limits.time, formatDuration), "time"),
    ...setting("cost_budget_per_session", shown(budget.limits.cost, formatUsd), "cost"),
    ...setting("repeated_exploration_limit", String(budget.explorationLimit)),
    ...setting("max_subagents", String(budget.subagents)),
    ...setting("max_subagent_depth", String(budget.subagentDepth)),
  ];
}

/** What all the jobs of a lane share. */
function settingsOf(lane: Lane, { peer, recovery, rules, daily }: Policy): Record<string, string> {
  const breakers = Object.entries(lane.breakers).flatMap(([kind, each]) => [
    [`breakers.${kind}.threshold`, String(each.threshold)],
    [`breakers.${kind}.window`, shown(each.windowMs, formatDuration)],
    [`breakers.${kind}.cooldown`, formatDuration(each.cooldownMs)],
    [`breakers.${kind}.max_cooldown`, formatDuration(each.maxCooldownMs)],
    [`breakers.${kind}.mode`, each.mode],
  ]);
  return {
    ...Object.fromEntries(breakers),
    agent: lane.agent,
    when_open: lane.whenOpen ?? "default",
    evidence: lane.reportsEvidence ? "required" : "optional",
    rerun: String(lane.rerun),
    concurrency: String(lane.concurrency),
    account: lane.account ?? lane.name,
    peer: peer?.name ?? NONE,
    daily_tokens: shown(lane.daily.tokens, formatCount),
    daily_cost: shown(lane.daily.cost, formatUsd),
    "project.daily_tokens": shown(daily.tokens, formatCount),
    "project.daily_cost": shown(daily.cost, formatUsd),
    "project.breakers.threshold": String(recovery.threshold),
    "project.breakers.strategy": recovery.strategy,
    "project.breakers.on_open": recovery.onOpen,
    "project.rules": fingerprint(rules),
  };
}

function shown(value: number | null | undefined, format: (value: number) => string): string {
  return value === null || value === undefined ? NONE : format(value);
}

function fingerprint(items: readonly unknown[]): string {
  return items.length > 0 ? `${items.length} (${shortDigest(canonicalJson(items)).slice(0, 6)})` : NONE;
}

function listed(names: readonly string[]): string {
  return names.join(", ") || NONE;
}

import { canonicalJson, shortDigest } from "../../core/digest.ts";
import type { Lane, Policy } from "../../core/policy.ts";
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
  fallback: string;
  /** A job's fallbacks are those fit for it, so only jobs of one sort can be expected to have the same. */
  sort: string;
}

/** Null for a child, whose settings are partly its parent's. */
export function frozenPolicy({ job }: JobHistory): FrozenPolicy | null {
  const { policy } = job;
  const [lane, ...fallbacks] = policy.route;
  if (!lane || job.ancestors.length > 0) return null;
  return {
    lane: lane.name,
    ref: policy.source.ref,
    settings: JSON.stringify(settingsOf(lane, policy)),
    fallback: listed(fallbacks.map(({ name }) => name)),
    sort: JSON.stringify([policy.role.name, policy.needs, job.schedule, job.session !== null]),
  };
}

/** Only what no flag can set. The budget, the model and the checks are therefore left out. */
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
    "project.rules": rules.length > 0 ? `${rules.length} (${shortDigest(canonicalJson(rules)).slice(0, 6)})` : NONE,
  };
}

function shown(value: number | null | undefined, format: (value: number) => string): string {
  return value === null || value === undefined ? NONE : format(value);
}

function listed(names: readonly string[]): string {
  return names.join(", ") || NONE;
}

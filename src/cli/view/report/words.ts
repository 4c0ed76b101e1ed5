import type { Comparison, Report, Spent } from "../../../analysis/report/report.ts";
import { percent, timeText } from "../../../analysis/report/words.ts";
import { formatCount, formatDuration, formatUsd, plural } from "../../../core/text.ts";

export const NO_JOBS =
  "No jobs were submitted in this period. Start one with `belay run`, or look further back with --since.";

/** Any other cause is a failure class or an evidence code, which reads well enough without its underscores. */
const CAUSES: Readonly<Record<string, string>> = {
  tokens: "token budget",
  time: "time budget",
  cost: "cost budget",
  fan_out: "too many subagents",
  check: "failed check",
  script: "script's breaker",
  launch: "failed launch",
  lost: "supervisor lost",
  auth: "bad login",
  agent_handoff: "agent asked for help",
  execution_artifact_path_not_found: "missing artifact",
  unknown: "other error",
};

export function causeText(cause: string): string {
  return CAUSES[cause] ?? cause.replaceAll("_", " ");
}

export function spanText({ from, to }: { from: string; to: string }): string {
  return `${timeText(from)} to ${timeText(to)} UTC`;
}

export function baselineText({ against }: Comparison): string {
  return against === "previous" ? "the period before" : "the time before Belay";
}

export function noBaselineText({ comparison }: Report): string | null {
  if (!comparison || comparison.total.jobs > 0) return null;
  return `There is nothing to compare with: no jobs were submitted in ${baselineText(comparison)}, ${spanText(comparison)}.`;
}

export function tokensText({ tokens, jobs_without_tokens }: Spent): string {
  return tokens === null ? "unknown" : `${formatCount(tokens)}${jobs_without_tokens > 0 ? "+" : ""}`;
}

export function costText({ cost_usd, jobs_without_cost }: Spent): string {
  return cost_usd === null ? "unknown" : `${formatUsd(cost_usd)}${jobs_without_cost > 0 ? "+" : ""}`;
}

export function waitText(seconds: number | null): string {
  return seconds === null ? "-" : formatDuration(seconds * 1000);
}

export function summaryText({ total }: Report): string {
  if (total.jobs === 0) return NO_JOBS;
  const counts = (["done", "failed", "dropped", "cancelled", "open"] as const)
    .filter((each) => total[each] > 0)
    .map((each) => `${formatCount(total[each])} ${each}`);
  const completion = total.completion === null ? "" : ` Completion is ${percent(total.completion)}.`;
  return `${plural(total.jobs, "job")}: ${counts.join(", ")}.${completion}`;
}

export function byHandText({ by_hand: { tasks, spend } }: Report): string | null {
  if (tasks === 0) return null;
  return `Started by hand, and in none of these figures: ${plural(tasks, "task")}; tokens ${tokensText(spend)}, cost ${costText(spend)}.`;
}

import type { JobState } from "../../core/job.ts";
import { formatCount, formatDuration, formatUsd, listOf, oneLine, plural } from "../../core/text.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import { actionText } from "./approvals.ts";
import { type Paint, safe, table } from "./terminal.ts";

const COLOURS: Record<JobState, "green" | "yellow" | "red" | "cyan" | "gray"> = {
  queued: "gray",
  running: "cyan",
  waiting: "yellow",
  blocked: "yellow",
  done: "green",
  failed: "red",
  cancelled: "gray",
};

function stateText({ state, signal, orphaned }: JobRecord, paint: Paint): string {
  const detail = orphaned ? "orphaned" : signal;
  return paint[COLOURS[state]](detail ? `${state} (${detail})` : state);
}

/** Spending against the limits. */
export function meterText({ usage, limits }: Pick<JobRecord, "usage" | "limits">): string {
  const against = (spent: number, limit: number | null, format: (amount: number) => string): string =>
    limit === null ? format(spent) : `${format(spent)} of ${format(limit)}`;
  const cached = usage.cache_read_tokens ? ` (and ${formatCount(usage.cache_read_tokens)} read from cache)` : "";
  return [
    usage.tokens === null ? "tokens unknown" : `${against(usage.tokens, limits.tokens, formatCount)} tokens${cached}`,
    against(usage.time_s, limits.time_s, (seconds) => formatDuration(seconds * 1000)),
    usage.cost_usd === null ? "cost unknown" : `an estimated ${against(usage.cost_usd, limits.cost_usd, formatUsd)}`,
  ].join(" · ");
}

export function summaryLines(record: JobRecord, paint: Paint): string[] {
  const { id, reason, handoff, attempts, usage } = record;
  const lines = [`Job ${id} ${stateText(record, paint)}${reason ? `: ${safe(reason)}` : "."}`];
  // A job that never launched has nothing to add to its reason.
  const launched =
    record.state !== "failed" || usage.tokens !== null || attempts.some(({ failure_class }) => failure_class);
  if (launched) lines.push(paint.dim(`${meterText(record)} · ${plural(attempts.length, "attempt")}`));
  lines.push(...evidenceLines(record, paint), ...approvalLines(record, paint));
  if (record.retry_at)
    lines.push(`It waits for its provider until ${new Date(record.retry_at).toString().slice(0, 24)}.`);
  if (record.orphaned) lines.push(`Its supervisor is gone. Run \`belay resume ${id}\` or \`belay cancel ${id}\`.`);
  if (!handoff) return lines;
  const options = handoff.blocked.flatMap(({ recommendations }) => recommendations);
  const advised = /^option_(\w+)/.exec(handoff.blocked[0]?.agent_recommendation ?? "")?.[1];
  return [
    ...lines,
    ...options.map((option) => `  ${safe(oneLine(option.replace(/^option_(\w+): (.*?) \| risk.*/, "$1. $2"), 110))}`),
    `Read ${safe(handoff.file)}, then run: belay resume ${id} --option ${advised}`,
  ];
}

function evidenceLines({ id, state, checks, changes }: JobRecord, paint: Paint): string[] {
  const verdicts = checks.map(
    ({ command, ok }) =>
      `${safe(oneLine(command, 60))} ${ok ? "passed" : state === "done" ? "failed and was skipped" : "failed"}`,
  );
  const tests = (label: string, paths: readonly string[] = []): string | false =>
    paths.length > 0 && paint.yellow(`${label} tests: ${safe(listOf(paths, 50))}`);
  return [
    verdicts.length > 0 && `Checks: ${verdicts.join("; ")}`,
    changes &&
      changes.count > 0 &&
      `Changed ${plural(changes.count, "path")}: ${safe(
        listOf(
          changes.files.map(({ path }) => path),
          5,
          changes.count,
        ),
      )}. See: belay diff ${id}`,
    tests("Changed", changes?.tests.changed),
    tests("Deleted", changes?.tests.deleted),
    changes?.unattributed.length &&
      `Unattributed changes, made by someone else meanwhile: ${safe(listOf(changes.unattributed, 10))}`,
  ].filter((line) => typeof line === "string");
}

function approvalLines({ id, state, approvals }: JobRecord, paint: Paint): string[] {
  const lines = approvals.flatMap(({ id: request, state: decision, grade, action }) => {
    const label = { pending: `Waits for approval ${request}`, denied: "Denied" }[decision as string];
    return label ? [paint.yellow(`${label} (${grade}): ${oneLine(actionText(action), 150)}`)] : [];
  });
  if (state === "waiting")
    lines.push(
      `Decide with \`belay resume ${id}\` at a terminal, or with \`belay approve\` or \`belay deny\` and then resume.`,
    );
  if (state === "queued" && approvals.length > 0) lines.push(`Run \`belay resume ${id}\` to carry on.`);
  return [...new Set(lines)];
}

export function jobTable(records: readonly JobRecord[], paint: Paint, nowMs: number): string {
  const header = ["JOB", "LANE", "ROLE", "STATE", "TOKENS", "COST", "TIME", "AGE", "TITLE"].map(paint.dim);
  const rows = records.map((record) => [
    record.id,
    safe(record.lane),
    safe(record.role),
    stateText(record, paint),
    record.usage.tokens === null ? "-" : formatCount(record.usage.tokens),
    record.usage.cost_usd === null ? "-" : `~${formatUsd(record.usage.cost_usd)}`,
    formatDuration(record.usage.time_s * 1000),
    formatDuration(Math.round((nowMs - Date.parse(record.created_at)) / 1000) * 1000),
    safe(oneLine(record.title, 50)),
  ]);
  return table([header, ...rows]);
}

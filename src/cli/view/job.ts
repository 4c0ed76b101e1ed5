import type { Hold } from "../../core/admission.ts";
import { cautionOn } from "../../core/caution.ts";
import type { JobState } from "../../core/job.ts";
import { CUT_OFF } from "../../core/landing.ts";
import { describeOriginals } from "../../core/originals/findings.ts";
import { describeLacks } from "../../core/sandbox/wording.ts";
import { formatCount, formatDuration, formatUsd, isoOf, listOf, oneLine, plural, shellQuote } from "../../core/text.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import { actionText } from "./approvals.ts";
import { type Paint, safe } from "./terminal.ts";

const MAX_HANDOFF_LINES = 20;

const COLOURS: Record<JobState, "green" | "yellow" | "red" | "cyan" | "gray"> = {
  queued: "gray",
  running: "cyan",
  waiting: "yellow",
  blocked: "yellow",
  done: "green",
  failed: "red",
  cancelled: "gray",
  dropped: "red",
};

export function stateText({ state, signal, orphaned, guarded, session }: JobRecord, paint: Paint): string {
  const detail = [orphaned ? "orphaned" : signal, session && !guarded && "unguarded"].filter(Boolean).join(", ");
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

export function waitText({ waits_for, retry_at }: Pick<JobRecord, "waits_for" | "retry_at">): string | null {
  const date = retry_at === null ? null : new Date(retry_at);
  const until = date && date.getTime() > Date.now() ? ` (until ${date.toString().slice(0, 24)})` : "";
  return waits_for && waits_for + until;
}

export function holdLine(id: string, { waitsFor, untilMs, blocks = [] }: Hold): string {
  const context =
    blocks.find((each) => each.context !== null)?.context ?? blocks.find((each) => each.untilMs !== null)?.lane;
  const fix = context ? ` If the cause is mended: belay breaker reset --context ${shellQuote(context)}` : "";
  return safe(`Job ${id} waits for ${waitText({ waits_for: waitsFor, retry_at: isoOf(untilMs) ?? null })}.${fix}`);
}

export function headline(record: JobRecord, paint: Paint): string {
  const reason = record.waits_for ? `It waits for ${waitText(record)}.` : record.reason;
  const caution = cautionOn(record);
  return `Job ${record.id} ${stateText(record, paint)}${reason ? `: ${safe(reason)}` : "."}${caution && ` ${paint.yellow(caution)}`}`;
}

export function jobDetails(record: JobRecord, paint: Paint): string {
  const answer = record.answer === null ? [] : ["", safe(record.answer)];
  return [paint.bold(aboutText(record)), ...summaryLines(record, paint), ...answer].join("\n");
}

export function aboutText({ title, lane, role, session, parent }: JobRecord): string {
  const facts = [`lane ${lane}`, `role ${role}`, session, parent && `child of ${parent}`];
  return safe(`${title} (${facts.filter(Boolean).join(", ")})`);
}

export function summaryLines(record: JobRecord, paint: Paint): string[] {
  const { id, handoff, attempts, usage } = record;
  const lines = [headline(record, paint)];
  // A job that never launched has nothing to add to its reason.
  const launched =
    attempts.length > 0 &&
    (record.state !== "failed" || usage.tokens !== null || attempts.some(({ failure_class }) => failure_class));
  if (launched) lines.push(paint.dim(`${meterText(record)} · ${plural(attempts.length, "attempt")}`));
  if (launched && record.host) lines.push(paint.dim(`Its files are on host ${safe(record.host)}.`));
  lines.push(
    ...evidenceLines(record, paint),
    ...sandboxLines(record).map((line) => paint.yellow(safe(line))),
    ...messageLines(record, paint),
    ...worktreeLines(record),
    ...approvalLines(record, paint),
  );
  if (record.orphaned) lines.push(`Its supervisor is gone. Run \`belay resume ${id}\` or \`belay cancel ${id}\`.`);
  if (!handoff) return lines;
  const options = handoff.blocked.flatMap(({ recommendations }) => recommendations);
  const advised = /^option_(\w+)/.exec(handoff.blocked[0]?.agent_recommendation ?? "")?.[1];
  return [
    ...lines,
    ...handoff.blocked
      .flatMap((item) => item.lines ?? [])
      .slice(0, MAX_HANDOFF_LINES)
      .map((line) => `${paint.dim("  |")} ${safe(oneLine(line, 200))}`),
    ...options.map((option) => `  ${safe(oneLine(option.replace(/^option_(\w+): (.*?) \| risk.*/, "$1. $2"), 110))}`),
    `Read ${safe(handoff.file)}, then run: belay resume ${id} --option ${advised}`,
  ];
}

function worktreeLines(record: JobRecord): string[] {
  const { state, worktree, attempts, unlanded_children: children } = record;
  const ofChildren =
    children.length > 0 ? [`These children have work that has not landed: belay land ${children.join(" ")}`] : [];
  if (!worktree || attempts.length === 0) return ofChildren;
  const leftOut = state === "done" && worktree.path && worktree.left_out.length > 0;
  return [
    branchLine(record, worktree),
    ...(leftOut ? [`Left out of the commit: ${listOf(worktree.left_out, 10)}`] : []),
    ...ofChildren,
  ].map(safe);
}

function branchLine({ id, state, next_command }: JobRecord, worktree: NonNullable<JobRecord["worktree"]>): string {
  const { path, branch, landed } = worktree;
  if (worktree.state === "discarded")
    return `It was discarded. Its work is in ${worktree.kept_as} for as long as snapshots are kept.`;
  if (state !== "done" && path) return `Its worktree is ${path}`;
  if (worktree.landing) return CUT_OFF;
  if (worktree.state === "landed") return `Landed on ${landed?.into} as ${landed?.commit.slice(0, 8)}.`;
  if (worktree.state === "reverted")
    return `It landed, and was taken back. To bring it back: belay rollback ${id} --undo`;
  if (!path) return "Its worktree held nothing unmerged, and has been removed.";
  if (worktree.state === null) return "It left nothing to commit.";
  if (next_command === null) return `It only read the work on ${branch}.`;
  if (worktree.state === "merged") return `You have merged ${branch}. To remove its folder: belay gc`;
  if (worktree.state === "deleted") return `You have deleted ${branch}. To remove its folder too: belay discard ${id}`;
  if (worktree.pull_request) return `Committed to ${branch}. To update ${worktree.pull_request}: ${next_command}`;
  return `Committed to ${branch}. To take it: belay land ${id}`;
}

export function evidenceLines(record: JobRecord, paint: Paint): string[] {
  const { id, state, checks, changes } = record;
  const verdicts = checks.map(
    ({ command, ok }) =>
      `${safe(oneLine(command, 60))} ${ok ? "passed" : state === "done" ? "failed and was skipped" : "failed"}`,
  );
  const tests = (label: string, paths: readonly string[] = []): string | false =>
    paths.length > 0 && paint.yellow(`${label} tests: ${safe(listOf(paths, 50))}`);
  return [
    verdicts.length > 0 && `Checks: ${verdicts.join("; ")}`,
    originalsLine(record, paint),
    reviewLine(record),
    changes &&
      changes.count > 0 &&
      `Changed ${plural(changes.count, "path")}: ${safe(
        listOf(
          changes.files.map(({ path }) => path),
          5,
          changes.count,
        ),
      )}. See: belay diff ${id}`,
    changes?.git &&
      `Changed in git: ${safe(listOf(changes.git, 5))}. See: belay rollback ${id} --scope task_start --dry-run`,
    tests("Changed", changes?.tests.changed),
    tests("Deleted", changes?.tests.deleted),
    changes?.unattributed.length &&
      `Unattributed changes, made by someone else meanwhile: ${safe(listOf(changes.unattributed, 10))}`,
  ].filter((line) => typeof line === "string");
}

/** Only a review of the work as it is now is shown. */
function reviewLine({ reviews, attempts }: JobRecord): string | false {
  const last = reviews.at(-1);
  if (!last?.verdict || last.number !== attempts.at(-1)?.number) return false;
  const sinceAt = attempts.findLast(({ cause }) => cause === "follow_up")?.started_at ?? "";
  const round = reviews.filter(({ verdict, started_at }) => verdict && started_at >= sinceAt).length;
  return `Review: ${safe(last.lane)} ${last.verdict === "approve" ? "approved" : "asked for changes"}, in round ${round}`;
}

/** While the job is blocked, its reason says all this. */
function originalsLine({ state, original_checks: originals }: JobRecord, paint: Paint): string | false {
  if (!originals || state !== "done") return false;
  const line = safe(describeOriginals(originals));
  return originals.outcome === "passed" ? line : paint.yellow(line);
}

function sandboxLines({ sandbox }: JobRecord): string[] {
  return sandbox ? describeLacks(sandbox.refused_hosts, sandbox.hidden_variables) : [];
}

function messageLines({ messages }: JobRecord, paint: Paint): string[] {
  const waiting = messages.filter(({ delivered_at }) => delivered_at === null);
  return waiting.map(({ from, text }) => paint.yellow(safe(`Not yet delivered, from ${from}: ${oneLine(text, 150)}`)));
}

function approvalLines({ id, state, host, approvals, next_command }: JobRecord, paint: Paint): string[] {
  const lines = approvals.flatMap(({ id: request, state: decision, grade, action }) => {
    const label = { pending: `Waits for approval ${request}`, denied: "Denied" }[decision as string];
    return label ? [paint.yellow(`${label} (${grade}): ${oneLine(actionText(action), 150)}`)] : [];
  });
  if (state === "waiting")
    lines.push(
      `Decide with \`belay resume ${id}\` at a terminal, or with \`belay approve\` or \`belay deny\` and then resume.`,
    );
  if (next_command === "belay worker" && !host)
    lines.push(`Run \`belay worker\` or \`belay resume ${id}\` to carry on.`);
  return [...new Set(lines)];
}

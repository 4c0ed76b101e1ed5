import { join } from "node:path";
import { type ApprovalRecord, approvalRecord } from "../../core/approval-record.ts";
import type { Budget } from "../../core/budget.ts";
import { budgetByHand } from "../../core/budget.ts";
import type { FailureClass } from "../../core/failures/classes.ts";
import type { Signal } from "../../core/guard-state.ts";
import { type BlockedEntry, blockedEntries } from "../../core/handoff/document.ts";
import {
  type Attempt,
  type AttemptReason,
  type CheckResult,
  describeEnding,
  type Ending,
  type Job,
  type JobKey,
  type JobState,
  type Review,
  reasonOf,
  type Worktree,
} from "../../core/job.ts";
import { type BranchState, branchStateOf, hasUnlandedWork, landedOf, wasCutOff } from "../../core/landing.ts";
import type { Message } from "../../core/messages.ts";
import type { OriginalChecks } from "../../core/originals/findings.ts";
import { isReadOnly } from "../../core/roles.ts";
import { isByHand, isWork, purposeOf, runModeOf, sinceLastDone } from "../../core/run-mode.ts";
import type { Held, SandboxReport } from "../../core/sandbox/settings.ts";
import { isListed } from "../../core/sandbox/settings.ts";
import { knownCostUsd, knownTokens, type Spend } from "../../core/spend.ts";
import { isoOf } from "../../core/text.ts";
import { listApprovers } from "../../store/approvers.ts";
import { type JobParts, partsOfJobs } from "../../store/job-parts.ts";
import { descendantsOf } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { isOrphaned } from "./orphan.ts";
import { WaitReader } from "./waits.ts";

/** A job as `--json` and `<id>.json` give it. Scripts rely on these fields: add more, but never change one. */
export interface JobRecord {
  id: string;
  project: string;
  state: JobState;
  lane: string;
  role: string;
  /** Whether its last attempt ran in Belay's sandbox. */
  sandboxed: boolean;
  /** What the sandbox of its own last attempt held, and what any of its sandboxes turned away. Null without one. */
  sandbox: (Held & { by: SandboxReport["by"]; refused_hosts: string[]; hidden_variables: readonly string[] }) | null;
  /** Belay sees its agent's calls. */
  guarded: boolean;
  parent: string | null;
  /** The first of `after_all`, the jobs that it follows. */
  after: string | null;
  after_all: string[];
  session: string | null;
  /** In a fleet, where its workspace and snapshots are. */
  host: string | null;
  workspace: string;
  /** `commit` is the branch's tip once the job is done, or null if that holds nothing new. */
  worktree: {
    path: string | null;
    branch: string;
    commit: string | null;
    left_out: readonly string[];
    state: BranchState | null;
    landed: { into: string; commit: string } | null;
    kept_as: string | null;
    pull_request: string | null;
    /** A landing has begun to move its target, and has not finished. */
    landing: boolean;
  } | null;
  /** Its children whose branches are finished, and have not landed. */
  unlanded_children: string[];
  /** What a queued job waits for. */
  waits_for: string | null;
  /** It cannot go on until a person decides, on this job or on one that it follows. */
  needs_person: boolean;
  next_command: string | null;
  title: string;
  signal: Signal | null;
  reason: string | null;
  /** A stable name for why it failed, was dropped or is held, where there is one. */
  code: string | null;
  schedule: string | null;
  answer: string | null;
  /** The job is `running`, but its supervisor is gone. */
  orphaned: boolean;
  attempts: AttemptRecord[];
  consults: AttemptRecord[];
  /** A verdict is null if the reviewer gave no clear one. */
  reviews: (AttemptRecord & { verdict: Review["verdict"]; findings: string | null })[];
  messages: { from: string; text: string; sent_at: string; delivered_at: string | null }[];
  /** The results from the last attempt that ran any checks. A follow-up starts with none. */
  checks: readonly CheckResult[];
  /** Null if the job has not changed its checks. */
  original_checks: OriginalChecks | null;
  /** It is done, and could write, but its workspace is as it was. */
  changed_nothing: boolean;
  /** It is done, and could write, but no check has passed. */
  unchecked: boolean;
  changes: Job["changes"];
  approvals: ApprovalRecord[];
  /** When a job that waits for its provider, a breaker or the next day will be tried. */
  retry_at: string | null;
  usage: UsageRecord;
  limits: { tokens: number | null; time_s: number | null; cost_usd: number | null };
  handoff: { file: string; blocked: BlockedEntry[] } | null;
  created_at: string;
  updated_at: string;
}

interface AttemptRecord {
  number: number;
  cause: AttemptReason["cause"];
  lane: string;
  model: string | null;
  conversation: string | null;
  started_at: string;
  ended_at: string | null;
  ending: Ending["type"] | null;
  reason: string | null;
  failure_class: FailureClass | null;
}

/** Null means unknown. */
interface UsageRecord {
  tokens: number | null;
  input_tokens: number | null;
  cache_write_tokens: number | null;
  cache_read_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
  time_s: number;
}

export function readRecord(rt: Runtime, key: JobKey): Promise<JobRecord> {
  return rt.store.read(async (tx) => recordOf(rt, tx, await requireJob(tx, key)));
}

/** The jobs may be of several projects. */
export async function recordsOf(rt: Runtime, tx: Tx, jobs: readonly Job[]): Promise<JobRecord[]> {
  const records = new Map<Job, JobRecord>();
  for (const project of new Set(jobs.map((job) => job.project))) {
    const own = jobs.filter((job) => job.project === project);
    const waits = new WaitReader(rt, tx);
    const ids = own.map(({ id }) => id);
    const partsOf = await partsOfJobs(tx, project, ids);
    for (const job of own) records.set(job, await assemble(rt, tx, job, partsOf(job.id), waits));
  }
  return jobs.flatMap((job) => records.get(job) ?? []);
}

export async function recordOf(rt: Runtime, tx: Tx, job: Job): Promise<JobRecord> {
  return (await recordsOf(rt, tx, [job]))[0] as JobRecord;
}

async function assemble(
  rt: Runtime,
  tx: Tx,
  job: Job,
  { attempts, approvals, messages, spend, spawned }: JobParts,
  waits: WaitReader,
): Promise<JobRecord> {
  const { status, policy } = job;
  const blocked = status.state === "blocked" ? status : null;
  const wait = await waits.of(job);
  const { worktree } = job;
  const checks = sinceLastDone(attempts).findLast(({ end }) => end?.checks.length)?.end?.checks ?? [];
  const isWritten =
    status.state === "done" && !isReadOnly(policy.role) && !wasByHand(attempts) && !policy.lane.inProcess;
  const approvers = approvals.some((each) => each.status.state === "granted") ? await listApprovers(tx) : [];
  const record = {
    id: job.id,
    project: job.project,
    state: status.state,
    lane: policy.lane.name,
    role: policy.role.name,
    sandboxed: attempts.at(-1)?.ownership.sandboxed ?? false,
    sandbox: sandboxRecord(job, attempts),
    guarded: runModeOf(job).seesCalls,
    parent: job.ancestors[0] ?? null,
    after: job.after[0]?.id ?? null,
    after_all: job.after.map(({ id }) => id),
    session: job.session && `tmux:${job.session.name}`,
    host: job.host || null,
    workspace: job.workspace,
    worktree: worktree && worktreeRecord(worktree),
    unlanded_children: await unlandedChildren(tx, job, spawned),
    waits_for: wait?.waitsFor ?? null,
    needs_person: wait?.needsPerson ?? (status.state === "waiting" || status.state === "blocked"),
    title: job.title,
    signal: blocked?.signal ?? null,
    reason: reasonOf(status),
    code: wait?.code ?? ("code" in status ? status.code : null) ?? null,
    schedule: job.schedule,
    answer: job.answer,
    orphaned: attempts.some((attempt) => isOrphaned(rt, attempt)),
    attempts: attempts.filter(isWork).map(attemptRecord),
    consults: attempts.filter(({ why }) => purposeOf(why) === "consult").map(attemptRecord),
    reviews: attempts.filter(({ why }) => purposeOf(why) === "review").map(reviewRecord),
    messages: messages.map(messageRecord),
    checks,
    original_checks: attempts.findLast(isWork)?.end?.originals ?? null,
    changed_nothing: isWritten && hasChangedNothing(job),
    unchecked: isWritten && !checks.some(({ ok }) => ok),
    changes: job.changes,
    approvals: approvals.map((each) => approvalRecord(each, rt.clock.nowMs(), approvers)),
    retry_at: isoOf(wait?.untilMs) ?? null,
    usage: usageRecord(spend),
    limits: limitsRecord(wasByHand(attempts) ? budgetByHand(policy.budget) : policy.budget),
    handoff: blocked && { file: viewFile(job, "HANDOFF.md"), blocked: blockedEntries(blocked.handoff) },
    created_at: new Date(job.createdAtMs).toISOString(),
    updated_at: new Date(job.updatedAtMs).toISOString(),
  };
  return {
    ...record,
    next_command: nextCommand(job, record, wait === null || runModeOf(job).kind === "library" || wait.isServed),
  };
}

function hasChangedNothing({ changes, worktree, policy }: Job): boolean {
  if (!changes || changes.git || policy.evidence.artifacts.length > 0) return false;
  // A branch may also have what was written between calls, which is not counted as the job's.
  return (changes.in_follow_up ?? changes.count + Number(Boolean(worktree?.commit))) === 0;
}

function sandboxRecord({ policy }: Job, attempts: readonly Attempt[]): JobRecord["sandbox"] {
  const last = attempts.findLast(isWork)?.sandbox;
  if (!last) return null;
  const refused = sinceLastDone(attempts)
    .flatMap(({ sandbox }) => sandbox?.refusedHosts ?? [])
    .filter((host) => !isListed(host, policy.lane.sandbox.network));
  return { by: last.by, ...last.held, refused_hosts: [...new Set(refused)], hidden_variables: last.hiddenVariables };
}

function worktreeRecord(worktree: Worktree): JobRecord["worktree"] {
  const state = branchStateOf(worktree);
  const landing = landedOf(worktree).at(-1);
  return {
    path: worktree.removed ? null : worktree.path,
    branch: worktree.branch,
    commit: worktree.commit,
    left_out: worktree.leftOut ?? [],
    landing: wasCutOff(worktree),
    // Only `belay gc` removes a folder without saying why, and only once its work is merged.
    state: state === "unlanded" && worktree.removed ? "merged" : state,
    landed: landing ? { into: landing.into, commit: landing.after } : null,
    kept_as: worktree.discarded ?? null,
    pull_request: worktree.pullRequest ?? null,
  };
}

async function unlandedChildren(tx: Tx, job: Job, spawned: number): Promise<string[]> {
  const children = spawned > 0 ? (await descendantsOf(tx, job)).filter(({ ancestors }) => ancestors[0] === job.id) : [];
  return children.filter((child) => child.status.state === "done" && hasUnlandedWork(child)).map(({ id }) => id);
}

function wasByHand(attempts: readonly Attempt[]): boolean {
  return attempts.length > 0 && attempts.every(({ why }) => isByHand(why));
}

function nextCommand(job: Job, record: Omit<JobRecord, "next_command">, isServed: boolean): string | null {
  const { id, state, worktree, handoff } = record;
  const request = record.approvals.find((each) => each.state === "pending");
  const advised = /^option_(\w+)/.exec(handoff?.blocked[0]?.agent_recommendation ?? "")?.[1];
  if (worktree?.state === "discarded") return null;
  if (record.orphaned) return "belay reconcile";
  if (request) return "belay approvals";
  if (advised) return `belay resume ${id} --option ${advised}`;
  if (state === "queued" && record.needs_person)
    return record.code ? "belay breaker list" : `belay status ${record.after}`;
  if (state === "queued") return isServed ? `belay wait ${id}` : "belay worker";
  if (state === "running") return `belay logs ${id} --follow`;
  if (state === "dropped") return `belay resume ${id}`;
  if (state === "failed") return `belay logs ${id}`;
  if (state !== "done") return null;
  // The branch of a job that only reads holds another job's work, of which its answer may well disapprove.
  if (isReadOnly(job.policy.role) && worktree) return null;
  if (worktree?.state === "unlanded") return `belay land ${id}${worktree.pull_request ? " --pr" : ""}`;
  if (worktree?.state === "deleted") return `belay discard ${id}`;
  if (worktree) return worktree.state === "merged" && worktree.path ? "belay gc" : null;
  return record.changes?.count ? `belay diff ${id}` : null;
}

function attemptRecord({ ordinal, why, lane, model, conversation, startedAtMs, end }: Attempt): AttemptRecord {
  return {
    number: ordinal,
    cause: why.cause,
    lane,
    model,
    conversation,
    started_at: new Date(startedAtMs).toISOString(),
    ended_at: end && new Date(end.atMs).toISOString(),
    ending: end?.ending.type ?? null,
    reason: end && describeEnding(end.ending),
    failure_class: (end?.ending.type === "failed" && end.ending.failures[0]?.class) || null,
  };
}

function reviewRecord(attempt: Attempt): JobRecord["reviews"][number] {
  const { verdict = null, findings = null } = attempt.end?.review ?? {};
  return { ...attemptRecord(attempt), verdict, findings };
}

function messageRecord({ from, shown, sentAtMs, deliveredAtMs }: Message): JobRecord["messages"][number] {
  return { from, text: shown, sent_at: new Date(sentAtMs).toISOString(), delivered_at: isoOf(deliveredAtMs) ?? null };
}

export function usageRecord(spend: Spend): UsageRecord {
  const counts = spend.usage === "read" ? spend.tokens : null;
  const costUsd = knownCostUsd(spend);
  return {
    tokens: knownTokens(spend),
    input_tokens: counts?.input ?? null,
    cache_write_tokens: counts?.cacheWrite ?? null,
    cache_read_tokens: counts?.cacheRead ?? null,
    output_tokens: counts?.output ?? null,
    cost_usd: costUsd === null ? null : Number(costUsd.toFixed(6)),
    time_s: spend.timeMs / 1000,
  };
}

export function limitsRecord({ limits: { tokens, time, cost } }: Budget): JobRecord["limits"] {
  return { tokens: tokens ?? null, time_s: time === undefined ? null : time / 1000, cost_usd: cost ?? null };
}

export function viewFile({ id, policy }: Job, name: "brief.md" | "result.md" | "HANDOFF.md"): string {
  return join(policy.jobsDir, id, name);
}

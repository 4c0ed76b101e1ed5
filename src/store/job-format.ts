// The JSON in the rows of jobs and attempts. Stores outlive releases, so these types are written out here and do not
// follow the program's own. When one of those changes, the compiler stops in job-rows.ts: keep the stored key by
// mapping it there, or raise `JOB_FORMAT` and add a step to `upgradeJob`. Only lists of names that users also see, such as
// the failure classes, are shared with the program.

import { BelayError } from "../core/errors.ts";
import type { GapCode } from "../core/evidence.ts";
import type { FailureClass } from "../core/failures/classes.ts";
import type { NotifyKind } from "../core/notify/receivers.ts";
import type { OpenAction, StrategyName } from "../core/recovery.ts";

export const JOB_FORMAT = 2;

/** The JSON columns of a job's row, in today's format. */
export interface StoredJob {
  task: StoredTask;
  status: StoredStatus;
  policy: StoredPolicy;
}

/** Format 1 has no number, follows one job at most, may lack some settings, and takes every value of a lane's `env` literally. */
interface StoredJobV1 {
  task: Omit<StoredTask, "format" | "after"> & { format?: undefined; after: StoredTask["after"][number] | null };
  status: StoredStatus;
  policy: Omit<StoredPolicy, keyof LanesV1 | "addresses" | "review" | "allowCheckChanges" | "protect" | LaterKeys> &
    Partial<Pick<StoredPolicy, LaterKeys>> &
    LanesV1 & { sandbox: "auto" | "require" | "off" };
}

type LaterKeys = "prices" | "notify" | "overridden";
type StoredLaneV1 = Omit<StoredLane, "sandbox">;

interface LanesV1 {
  lane: StoredLaneV1;
  otherLanes: readonly StoredLaneV1[];
  route: readonly StoredLaneV1[];
  peer: StoredLaneV1 | null;
}

export type StoredJobOfAnyFormat = StoredJob | StoredJobV1;

/**
 * Brings a job that any release stored to today's format. The row itself changes when the job is next saved.
 * Each step raises the format by one. For a new format, add a step, and leave the earlier ones as they are.
 */
export function upgradeJob(stored: StoredJobOfAnyFormat): StoredJob {
  if (isFormat1(stored)) return upgradeJob(fromFormat1(stored));
  if (stored.task.format === JOB_FORMAT) return stored;
  const formats = `format ${stored.task.format}; this release reads up to ${JOB_FORMAT}`;
  throw new BelayError("store_too_new", `A job was stored by a newer Belay (${formats}). Upgrade belay-agents.`);
}

function isFormat1(stored: StoredJobOfAnyFormat): stored is StoredJobV1 {
  return stored.task.format === undefined;
}

function fromFormat1({ task, status, policy: { sandbox: mode, ...policy } }: StoredJobV1): StoredJob {
  const upgrade = (lane: StoredLaneV1): StoredLane => ({
    ...withLiteralEnv(lane),
    sandbox: defaultSandbox(lane, mode),
  });
  return {
    task: { ...task, format: 2, after: task.after ? [task.after] : [] },
    status,
    policy: {
      prices: [],
      notify: [],
      overridden: [],
      allowCheckChanges: false,
      protect: [],
      review: null,
      addresses: [],
      ...policy,
      lane: upgrade(policy.lane),
      otherLanes: policy.otherLanes.map(upgrade),
      route: policy.route.map(upgrade),
      peer: policy.peer && upgrade(policy.peer),
    },
  };
}

function defaultSandbox({ agent, hooks }: StoredLaneV1, mode: StoredLane["sandbox"]["mode"]): StoredLane["sandbox"] {
  const files = hooks ? { write: [], read: [], hide: [] } : null;
  return agent === "command"
    ? { mode, files, env: null, network: null }
    : { mode, files, env: [], network: { hosts: [], ports: [] } };
}

/** A dollar sign before a brace now starts a variable, unless it is doubled. */
function withLiteralEnv(lane: StoredLaneV1): StoredLaneV1 {
  const escaped = Object.entries(lane.env).map(([name, value]) => [name, value.split("${").join("$${")]);
  return { ...lane, env: Object.fromEntries(escaped) };
}

interface StoredTask {
  format: typeof JOB_FORMAT;
  key: string | null;
  after: readonly { id: string; answer: string | null; branch: string | null }[];
  ancestors: readonly string[];
  worktree: {
    gitFolder: string;
    source: string;
    path: string;
    branch: string;
    follows: string | null;
    base: string;
    commit: string | null;
    leftOut?: readonly string[];
    into?: string;
    landings?: readonly {
      state: "moving" | "landed" | "reverted";
      into: string;
      tip: string;
      before: string;
      after: string;
      atMs: number;
    }[];
    failedLanding?: { tip: string; reason: string };
    byHand?: "merged" | "deleted";
    pullRequest?: string;
    discarded?: string;
    removed: boolean;
  } | null;
  session: { socket: string; name: string } | null;
  schedule: string | null;
  /** The job's `foregroundProcess`. */
  attendant: StoredSupervisor | null;
  title: string;
  family: string;
  /** `shut` is the job's `excluded`. */
  routing: {
    tried: readonly string[];
    shut: Readonly<Record<string, number | "quota" | "login" | "never">>;
    counted: readonly string[];
  };
  prompt: string;
  origin?: { host: string; jobsDir: string };
  workspace: string;
}

export type StoredStatus =
  /** `turn` is the status's `why`. */
  | { state: "queued"; turn: StoredAttemptReason; held?: { on: string; waitsFor: string } }
  | { state: "running"; cause: StoredAttemptReason["cause"] }
  | { state: "waiting" }
  | { state: "blocked"; signal: Signal | null; handoff: { items: readonly BlockedItem[] } }
  | { state: "done" }
  | { state: "failed"; reason: string; code?: GapCode }
  | { state: "dropped"; reason: string; code: string }
  | { state: "cancelled"; reason: string };

export type StoredSupervisor = { pid: number; started: string; host: string };

export interface StoredOwnership {
  marker: string;
  root: { pid: number; started: string } | null;
  sandboxed?: boolean;
}

export interface StoredSandboxReport {
  by: "belay" | "agent";
  held: Record<"files" | "secrets" | "network", boolean>;
  sinceMs: number;
  remotes: readonly string[];
  refusedHosts: readonly string[];
  hiddenVariables: readonly string[];
}

export interface StoredAttemptReason {
  cause:
    | "start"
    | "resume"
    | "restart"
    | "retry"
    | "consult"
    | "advice"
    | "wait"
    | "fallback"
    | "approval"
    | "by_hand"
    | "review"
    | "findings"
    | "message"
    | "follow_up";
  message: string | null;
  notBeforeMs?: number;
  fresh?: boolean;
  byPerson?: true;
  acceptsChecks?: true;
}

export interface StoredAttemptEnd {
  atMs: number;
  ending:
    | { type: "answered"; cutShort?: true }
    | { type: "failed"; reason: string; failures: readonly Failure[]; launch?: boolean; inSetup?: true }
    | { type: "checks_bent"; findings: readonly Finding[]; output: string }
    | { type: "stopped"; stop: { signal: Signal; reason: string; output?: string } }
    | { type: "cancelled"; reason: string }
    | { type: "parked" }
    | { type: "lost" };
  checks: readonly { command: string; ok: boolean }[];
  originals?: {
    outcome: "passed" | "updated" | "bent" | "allowed" | "unknown";
    files: readonly string[];
    findings: readonly Finding[];
  };
  checked?: string;
  review?: { verdict: "approve" | "changes" | null; findings: string };
  calls: number;
  lastCall: string | null;
  answeredAtMs?: number;
  /** The attempt's `laneOutcome`. */
  lesson?:
    | { type: "success" | "void" }
    | { type: "infra" | "gap" | "other" | "login"; text: string }
    | { type: "quota"; text: string; resetMs: number | null; backoffMs: number }
    | null;
}

/** Release 0.1.0 knew only one way to bend a check. */
interface StoredAttemptEndV1 extends Omit<StoredAttemptEnd, "ending"> {
  ending: { type: "tests_deleted"; check: string; files: readonly string[] };
}

export function upgradeAttemptEnd({ ending, ...others }: StoredAttemptEnd | StoredAttemptEndV1): StoredAttemptEnd {
  if (ending.type !== "tests_deleted") return { ...others, ending };
  const finding = { check: ending.check, kind: "still_fails", test: null, files: ending.files, lines: [] } as const;
  return { ...others, ending: { type: "checks_bent", findings: [finding], output: "" } };
}

interface Finding {
  check: string;
  kind: "still_fails" | "skipped" | "stripped" | "deleted" | "loosened" | "unproven" | "updated";
  test: string | null;
  files: readonly string[];
  lines: readonly string[];
}

export interface StoredChanges {
  count: number;
  in_follow_up?: number;
  git?: string[];
  files: { path: string; change: "added" | "modified" | "deleted" }[];
  tests: { changed: string[]; deleted: string[] };
  unattributed: string[];
}

interface StoredPolicy {
  lane: StoredLane;
  otherLanes: readonly StoredLane[];
  route: readonly StoredLane[];
  peer: StoredLane | null;
  needs: readonly string[];
  evidence: { artifacts: readonly string[]; verify: string | null; expect: string | null };
  daily: { tokens?: number; cost?: number };
  prices: readonly {
    pattern: string;
    rates: Record<"input" | "output" | "cacheRead" | "cacheWrite" | "cacheWriteHour", number>;
  }[];
  logFile: string | null;
  notify: readonly { target: NotifyTarget; on: readonly NotifyKind[] }[];
  role: {
    name: string;
    tools: readonly string[] | null;
    write: readonly string[] | null;
    artifacts?: readonly string[];
    instructions: string;
  };
  rules: readonly (({ command: string } | { tool: string } | { path: string }) & {
    verdict: "allow" | "ask" | "deny";
    reason?: string;
    waives?: true;
  })[];
  addresses: readonly { host: string; port: number }[];
  approvals: { onAsk: "wait" | "deny"; waitMs: number; expiresMs: number };
  budget: {
    limits: Amounts;
    notices: Amounts;
    explorationLimit: number;
    subagentDepth: number;
    subagents: number;
    personIsPresent?: true;
    independent?: true;
  };
  checks: readonly {
    command: string;
    timeoutMs: number;
    optional: boolean;
    afterEdit: readonly string[];
    recovery: Recovery;
  }[];
  allowCheckChanges: boolean;
  protect: readonly string[];
  review: { lane: StoredLane; rounds: number } | null;
  recovery: Recovery;
  classes: Partial<
    Record<FailureClass, { action?: "retry" | "wait" | "escalate"; backoffMs?: number; maxWaits?: number }>
  >;
  consultTimeoutMs: number;
  snapshots: { enabled: boolean; maxBytes: number; keepMs: number; exclude: readonly string[] };
  recommendations: { min: number; max: number };
  jobsDir: string;
  idleMs: number;
  worktree: { folder: string | null; copy: readonly string[]; setup: readonly string[]; timeoutMs: number };
  source: { root: string; ref: string | null };
  overridden: readonly ("fallback" | "model" | "checks" | "tokens" | "time" | "cost")[];
}

interface StoredLane {
  name: string;
  agent: string;
  command: readonly string[] | null;
  args: readonly string[];
  cwd: string | null;
  model: string | null;
  hooks: boolean;
  inProcess?: true;
  rerun: boolean;
  concurrency: number;
  workspace: string | null;
  foreground: string | null;
  roles: readonly string[] | null;
  capabilities: readonly string[];
  account: string | null;
  whenOpen: "hold" | "drop" | null;
  reportsEvidence: boolean;
  breakers: Readonly<Record<"infra" | "evidence" | "signature", Breaker & { mode: "enforce" | "observe" }>>;
  daily: { tokens?: number; cost?: number };
  env: Readonly<Record<string, string>>;
  unsetEnv: readonly string[];
  sandbox: {
    mode: "auto" | "require" | "agent" | "off";
    files: Record<"write" | "read" | "hide", readonly string[]> | null;
    env: readonly string[] | null;
    network: { hosts: readonly string[]; ports: readonly number[] } | null;
  };
}

type Amounts = Partial<Record<"tokens" | "time" | "cost", number>>;
type Signal = keyof Amounts | "loop" | "exploration" | "fan_out";
type Breaker = { threshold: number; windowMs: number | null; cooldownMs: number; maxCooldownMs: number };
type Recovery = Breaker & { strategy: StrategyName; onOpen: OpenAction };
type Amendment = { message?: string; extra?: Amounts; model?: string };

type NotifyTarget =
  | { type: "webhook"; url: string; secret: string }
  | { type: "slack"; url: string }
  | { type: "ntfy"; url: string; token: string | null }
  | { type: "command"; argv: readonly string[]; cwd: string; withheld: readonly string[] };

interface BlockedItem {
  problem: string;
  lines?: readonly string[];
  attempts: readonly string[];
  options: readonly {
    action:
      | ({ type: "continue" } & Amendment)
      | ({ type: "reroute"; lane: string } & Amendment)
      | ({ type: "review"; acceptsChecks?: true } & Amendment)
      | { type: "rollback" }
      | { type: "accept" }
      | { type: "cancel" };
    risk: "R0" | "R1" | "R2";
    rationale: string;
  }[];
  recommended?: { index: number; why: string };
  whyHumanNeeded: string;
}

interface Failure {
  of: "agent" | "check" | "script" | "evidence";
  class: FailureClass;
  retryAfterS: number | null;
  fromTool: boolean;
  ofLane?: boolean;
  code?: GapCode;
  check?: string;
  summary: string;
  output: string;
}

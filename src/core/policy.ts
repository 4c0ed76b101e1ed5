import { type Budget, METERS } from "./budget.ts";
import type { Evidence } from "./evidence.ts";
import type { DailyCaps, LaneBreakerSettings, TunableKind } from "./lanes/settings.ts";
import type { Receiver } from "./notify/receivers.ts";
import type { ModelPrice } from "./prices.ts";
import type { ClassPolicies, Recovery } from "./recovery.ts";
import type { Rule } from "./risk/judge.ts";
import type { Role } from "./roles.ts";
import type { Address } from "./sandbox/addresses.ts";
import type { SandboxSettings } from "./sandbox/settings.ts";

/** For a job that names no lane. */
export const DEFAULT_LANE = "claude";

export const WHEN_OPEN = ["hold", "drop"] as const;
export const ON_ASK = ["wait", "deny"] as const;
const OVERRIDES = ["fallback", "model", "checks", ...METERS] as const;

export interface Lane {
  name: string;
  agent: string;
  /** The program and its leading arguments. Null: the agent's usual program, found on PATH. */
  command: readonly string[] | null;
  args: readonly string[];
  /** Where the program starts. Null: the workspace. */
  cwd: string | null;
  model: string | null;
  /** Belay sees the agent's calls. If false, the agent is a plain program, which keeps no conversation either. */
  hooks: boolean;
  /** Its agent is a loop in a program that uses the library, and only that program can run its jobs. */
  inProcess?: true;
  /** A plain program may be run again after a failure. */
  rerun: boolean;
  /** How many of its jobs may run at once. */
  concurrency: number;
  /** Absolute. Null: the project's root. */
  workspace: string | null;
  /** The program that a tmux session must be running, for an agent without hooks. */
  foreground: string | null;
  /** Null: any. */
  roles: readonly string[] | null;
  capabilities: readonly string[];
  /** Lanes with the same account share their quota and their login. */
  account: string | null;
  /**
   * What happens to a job while a breaker has paused the lane. Null: `drop` for a scheduled job, and `hold` for any
   * other.
   */
  whenOpen: (typeof WHEN_OPEN)[number] | null;
  /** The agent's answer must name its evidence. */
  reportsEvidence: boolean;
  breakers: Readonly<Record<TunableKind, LaneBreakerSettings>>;
  daily: DailyCaps;
  /** As written, with its references to variables not filled in. */
  env: Readonly<Record<string, string>>;
  /** Globs. */
  unsetEnv: readonly string[];
  sandbox: SandboxSettings;
}

export interface Check {
  /** For `sh -c`, in the workspace. */
  command: string;
  timeoutMs: number;
  /** Only an optional check can be skipped. */
  optional: boolean;
  /** Globs of the files whose edits also run it. */
  afterEdit: readonly string[];
  recovery: Recovery;
}

export interface SnapshotSettings {
  enabled: boolean;
  /** The ceiling for the project. */
  maxBytes: number;
  keepMs: number;
  /** Absolute paths that are never captured. */
  exclude: readonly string[];
}

interface WorktreeSettings {
  /** Where worktrees are made. Null: beside Belay's home. */
  folder: string | null;
  /** Relative to the workspace. */
  copy: readonly string[];
  /** For `sh -c`, in order. */
  setup: readonly string[];
  timeoutMs: number;
}

/** A setting that one job may have in place of the configured one. */
export type Override = (typeof OVERRIDES)[number];

/** All that governs one job. It is frozen in the store at submission, so an agent cannot edit its own limits. */
export interface Policy {
  lane: Lane;
  /** The project's other lanes with an agent CLI, to which a handoff may offer the job. */
  otherLanes: readonly Lane[];
  /** The lane that the job was sent to, then its fallbacks and theirs. Lanes that cannot take the job are left out. */
  route: readonly Lane[];
  needs: readonly string[];
  evidence: Evidence;
  daily: DailyCaps;
  prices: readonly ModelPrice[];
  /** Null: the usual one, in Belay's home. */
  logFile: string | null;
  notify: readonly Receiver[];
  role: Role;
  rules: readonly Rule[];
  /** The registries and local services that the project's own files named when the job was submitted. */
  addresses: readonly Address[];
  approvals: {
    onAsk: (typeof ON_ASK)[number];
    /** How long a call is held before the job parks. */
    waitMs: number;
    /** How long an approval can be used. */
    expiresMs: number;
  };
  budget: Budget;
  checks: readonly Check[];
  /** The job may change its checks, so the original ones are not run. */
  allowCheckChanges: boolean;
  /** Globs of the paths that the job may not change. */
  protect: readonly string[];
  /** The lane that must approve the work, and how many reviews there may be before a person is asked. */
  review: { lane: Lane; rounds: number } | null;
  /** For the agent's own failures. Each check has its own `recovery`. */
  recovery: Recovery;
  classes: ClassPolicies;
  /** The lane that is asked for advice when retries have not helped. */
  peer: Lane | null;
  consultTimeoutMs: number;
  snapshots: SnapshotSettings;
  recommendations: { min: number; max: number };
  jobsDir: string;
  /** How long an agent may be silent while it waits for no call and no model. */
  idleMs: number;
  worktree: WorktreeSettings;
  /**
   * Where the settings were read: a folder, and with `ref` a commit of it. The job's children read theirs there too.
   */
  source: { root: string; ref: string | null };
  /** The settings that a flag or a resume changed, and that so may differ from the configuration. */
  overridden: readonly Override[];
}

/** What configuration needs to know of an agent. */
export interface AgentKind {
  /** The usual program, which also makes the agent a lane of its own name. Null if each lane must give one. */
  program: string | null;
  /** Why a lane's settings cannot work, and how to mend them. */
  laneProblem(lane: Lane): { key: string; text: string } | null;
}

/** Changes every lane that the job may run on, fall back to, consult or be reviewed by. */
export function mapLanes(policy: Policy, change: (lane: Lane) => Lane): Policy {
  const { lane, route, otherLanes, peer, review } = policy;
  return {
    ...policy,
    lane: change(lane),
    route: route.map(change),
    otherLanes: otherLanes.map(change),
    peer: peer && change(peer),
    review: review && { ...review, lane: change(review.lane) },
  };
}

/** Adds to `earlier` the name of each setting that has a value in `given`. */
export function overriding(given: Partial<Record<Override, unknown>>, earlier: readonly Override[] = []): Override[] {
  return [...new Set([...earlier, ...OVERRIDES.filter((name) => given[name] !== undefined)])];
}

/** Whether the answer must name its evidence. If the job's first lane requires that, it still holds on a fallback. */
export function mustReport({ lane, route }: Policy): boolean {
  return lane.reportsEvidence || route[0]?.reportsEvidence === true;
}

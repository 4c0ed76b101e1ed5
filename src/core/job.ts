import type { GapCode } from "./evidence.ts";
import type { Signal, Stop } from "./guard-state.ts";
import type { Handoff } from "./handoff/handoff.ts";
import type { LaneOutcome, Routing } from "./lanes/routing.ts";
import { describeFindings, type Finding, type OriginalChecks } from "./originals/findings.ts";
import type { Policy } from "./policy.ts";
import type { Failure } from "./recovery.ts";
import type { SandboxReport } from "./sandbox/settings.ts";
import type { ChangeSummary } from "./test-files.ts";

/** Every key in the store includes the project. */
export interface JobKey {
  project: string;
  id: string;
}

/** Why an attempt is made, and what it is told beyond the brief. */
export interface AttemptReason {
  /**
   * `resume` follows a person's decision, `restart` an attempt that was cut off, and `approval` a decision on a
   * request. `retry` sends a failure back to the agent. `consult` asks a peer for advice, and `advice` passes that on
   * to the agent. `wait` follows a provider's fault, and `fallback` a change of lane. `by_hand` is a prompt that a
   * person typed into an agent of their own. `review` asks another lane for its verdict, and `findings` passes that on
   * to the agent. `message` delivers what the job was told too late for its last attempt, and `follow_up` what it was
   * told once it was done.
   */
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
  notBeforeMs?: number | undefined;
  /** The earlier conversation cannot be carried on. */
  fresh?: boolean;
  /** A person asked for it. */
  byPerson?: true;
  /** A person has accepted the job's changes to its checks, so far. */
  acceptsChecks?: true;
}

export type JobStatus =
  /** `held` is the last wait that was recorded, so that it is recorded once. */
  | { state: "queued"; why: AttemptReason; held?: { on: string; waitsFor: string } | undefined }
  | { state: "running"; cause: AttemptReason["cause"] }
  /** It waits for an approval, and none of its processes is running. */
  | { state: "waiting" }
  | { state: "blocked"; signal: Signal | null; handoff: Handoff }
  | { state: "done" }
  | { state: "failed"; reason: string; code?: GapCode | undefined }
  /** Never launched, because a breaker had paused its lane. */
  | { state: "dropped"; reason: string; code: string }
  | { state: "cancelled"; reason: string };

export type JobState = JobStatus["state"];

export const OPEN_STATES = ["queued", "running", "waiting", "blocked"] as const;
export const JOB_STATES = [...OPEN_STATES, "done", "failed", "dropped", "cancelled"] as const;

/** Nothing more happens to such a job unless a person resumes it. */
export function hasEnded(state: string): boolean {
  return state === "done" || state === "failed" || state === "cancelled" || state === "dropped";
}

/** One landing of a job's branch. It is stored as `moving` before the target moves, so that a crash leaves a record. */
export interface Landing {
  state: "moving" | "landed" | "reverted";
  into: string;
  /** The tip of the job's branch that was landed. */
  tip: string;
  /** The job's commits on the target are those after `before`, up to `after`. */
  before: string;
  after: string;
  atMs: number;
}

/** A checkout with a repository of its own, and a branch in the person's, that belong to one job. */
export interface Worktree {
  /** The repository's shared folder, which outlives any of its checkouts. */
  gitFolder: string;
  /** The folder that the worktree was made from. `worktree.copy` takes its files from there. */
  source: string;
  path: string;
  branch: string;
  /** The branch to start from, while it exists. */
  follows: string | null;
  /** The commit to start from otherwise. */
  base: string;
  /** The branch's tip when the job was done. */
  commit: string | null;
  /** What that commit leaves out, each with the reason. */
  leftOut?: readonly string[];
  /** The branch that its work is meant for. Jobs of release 0.1.0 have none. */
  into?: string | undefined;
  landings?: readonly Landing[];
  /** Why this tip of the branch last failed to land. */
  failedLanding?: { tip: string; reason: string } | undefined;
  /** What a person has done to the branch, as of the last look. */
  byHand?: "merged" | "deleted" | undefined;
  pullRequest?: string;
  /** The ref that keeps the work of a job that was discarded. */
  discarded?: string | undefined;
  /** Its folder and branch are gone. */
  removed: boolean;
}

export interface TmuxSession {
  socket: string;
  name: string;
}

/** How a job is tied to others, and to the place where it runs. */
export interface JobLinks {
  /** Submitting under the same key gives this job again. */
  key: string | null;
  /** The jobs that must be done first. Their answers are filled in when this one starts. */
  after: readonly { id: string; answer: string | null; branch: string | null }[];
  /** The jobs that delegated it, nearest first. */
  ancestors: readonly string[];
  worktree: Worktree | null;
  session: TmuxSession | null;
  /** The name of the schedule that submitted it. */
  schedule: string | null;
  /**
   * The foreground command, such as `belay run`, that runs the job. While that process lives, no worker takes the job.
   */
  foregroundProcess: Supervisor | null;
}

export const NO_LINKS: JobLinks = {
  key: null,
  after: [],
  ancestors: [],
  worktree: null,
  session: null,
  schedule: null,
  foregroundProcess: null,
};

export interface Job extends JobKey, JobLinks {
  status: JobStatus;
  title: string;
  /** See `titleFamily`. */
  family: string;
  routing: Routing;
  prompt: string;
  /** The host that has its workspace and snapshots. Empty where there is no fleet. */
  host: string;
  /** Where it was submitted, if it has moved since. Its files, such as HANDOFF.md, are written there too. */
  origin?: { host: string; jobsDir: string };
  workspace: string;
  policy: Policy;
  /** The last thing that the agent said, whether or not it finished. */
  answer: string | null;
  /** What it has changed, as of its last attempt or rollback. Null without snapshots. */
  changes: ChangeSummary | null;
  createdAtMs: number;
  updatedAtMs: number;
}

/** A process id is reused in time, so it names a process only together with its start time. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/** A Belay process. */
export type Supervisor = ProcessIdentity & { host: string };

/** All that is needed to find what an attempt started, even from another Belay process. */
export interface Ownership {
  marker: string;
  root: ProcessIdentity | null;
  /** If so, `root` is the sandbox's process, not the agent's. */
  sandboxed?: boolean;
}

export interface JobFailure extends Failure {
  of: "agent" | "check" | "script" | "evidence";
  /** The lane is at fault, not the task: the provider failed, or the agent hung or crashed as it started. */
  ofLane?: boolean;
  code?: GapCode;
  /** The command of the check. */
  check?: string;
  /** A whole sentence. */
  summary: string;
  output: string;
}

export interface CheckResult {
  command: string;
  ok: boolean;
}

/** A reviewer's answer. The verdict is null if it gave no clear one. */
export interface Review {
  verdict: "approve" | "changes" | null;
  findings: string;
}

export type Ending =
  /** A turn that a person started may be `cutShort`, by an interrupt or a refused call. */
  | { type: "answered"; cutShort?: true }
  /** With no `failures`, as when the program is missing, there is nothing to try again. */
  | { type: "failed"; reason: string; failures: readonly JobFailure[]; launch?: boolean; inSetup?: true }
  /** The checks pass only because the job changed them. `output` is from the first original check that fails. */
  | { type: "checks_bent"; findings: readonly Finding[]; output: string }
  | { type: "stopped"; stop: Stop }
  | { type: "cancelled"; reason: string }
  /** A request for approval went unanswered. */
  | { type: "parked" }
  /** Its supervisor died or lost the store. */
  | { type: "lost" };

/** How a task ends when the agent that a person started has died. */
export const AGENT_ENDED: Ending = { type: "failed", reason: "The agent ended before it answered.", failures: [] };

export interface Attempt {
  /**
   * Counted from 1 within the job. Every commit names it, so that an attempt which has ended can commit nothing more.
   */
  number: number;
  /** The number that people see, which leaves out consults and reviews. */
  ordinal: number;
  why: AttemptReason;
  lane: string;
  model: string | null;
  /** The agent's own id for the conversation, by which a later attempt carries it on. */
  conversation: string | null;
  /**
   * The process that runs it. For an agent started by hand this is the agent itself, since any of its hooks can start
   * a new supervisor.
   */
  supervisor: Supervisor;
  ownership: Ownership;
  /** Absent if it had no sandbox, and for an attempt of release 0.1.0. */
  sandbox?: SandboxReport | undefined;
  leaseExpiresAtMs: number;
  startedAtMs: number;
  /** Who asked to cancel. The attempt's supervisor finds it when it renews the lease. */
  cancelledBy: string | null;
  end: {
    atMs: number;
    ending: Ending;
    checks: readonly CheckResult[];
    originals?: OriginalChecks | undefined;
    /** The snapshot that the checks saw, if a review is to follow. */
    checked?: string | undefined;
    review?: Review | undefined;
    calls: number;
    lastCall: string | null;
    /** When the agent itself had ended, if checks came after it. */
    answeredAtMs?: number | undefined;
    /** What the breakers were told, if anything. */
    laneOutcome?: LaneOutcome | null;
  } | null;
}

export function describeEnding(ending: Ending): string {
  switch (ending.type) {
    case "answered":
      return ending.cutShort ? "The turn ended without an answer." : "The agent gave its answer.";
    case "stopped":
      return ending.stop.reason;
    case "checks_bent":
      return describeFindings(ending.findings);
    case "parked":
      return "A call needs a person's approval, which has not come.";
    case "lost":
      return "Its supervisor ended before the agent did.";
    default:
      return ending.reason;
  }
}

export function reasonOf(status: JobStatus): string | null {
  if (status.state === "waiting") return describeEnding({ type: "parked" });
  if (status.state === "blocked") return status.handoff.items.map(({ problem }) => problem).join(" ");
  return "reason" in status ? status.reason : null;
}

export function launchFailure(reason: string): Ending {
  return { type: "failed", reason, failures: [], launch: true };
}

export function failedWith(failures: readonly JobFailure[]): Ending {
  return { type: "failed", reason: failures.map(({ summary }) => summary).join(" "), failures };
}

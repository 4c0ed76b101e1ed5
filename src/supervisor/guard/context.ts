import type { Decision } from "../../core/approval.ts";
import type { ApprovalRecord } from "../../core/approval-record.ts";
import type { Call } from "../../core/events.ts";
import type { Attempt, Job } from "../../core/job.ts";
import type { PathPolicy } from "../../core/risk/judge.ts";
import type { RunMode } from "../../core/run-mode.ts";
import type { Endpoint } from "../../host/loopback.ts";
import type { JobScripts } from "../breakers/in-job.ts";
import type { Runtime } from "../runtime.ts";
import type { AttemptSandbox } from "../sandbox/attempt-sandbox.ts";
import type { Tracker } from "../workspace/tracker.ts";
import type { Heartbeat } from "./heartbeat.ts";
import type { Inbox } from "./inbox.ts";
import type { AttemptWriter } from "./writer.ts";

/** An attempt that holds its lease, before its workspace is ready. */
export interface AttemptStart {
  rt: Runtime;
  job: Job;
  attempt: Attempt;
  mode: RunMode;
  /** Why the attempt has no sandbox. Null if it has one. */
  unsandboxed: string | null;
  ask: Ask | undefined;
  writer: AttemptWriter;
  heartbeat: Heartbeat;
  /** The breakers that scripts use inside this job. */
  scripts: JobScripts;
  /** Where the attempt's processes reach Belay. */
  endpoint: Endpoint;
  sandbox: AttemptSandbox;
}

/** An attempt in progress, as its runner, its guard and its checks see it. */
export interface AttemptContext extends AttemptStart {
  pathPolicy: PathPolicy;
  /** Takes the snapshots around the agent's calls. */
  tracker: Tracker;
  inbox: Inbox;
}

/** The part of an attempt that guarding its calls needs. An agent that was started by hand has only this part. */
export interface GuardContext
  extends Pick<AttemptContext, "rt" | "job" | "mode" | "writer" | "heartbeat" | "pathPolicy" | "tracker"> {
  sandbox?: Pick<AttemptSandbox, "access">;
  /** The id of a conversation by hand, which Claude Code and Codex put in the environment of their commands. */
  conversation?: string | undefined;
  /** Whether a person's own settings for their agent allow a call. `commands` are its parts that would ask. */
  personAllows?(call: Call, commands: readonly string[]): boolean;
}

/** Asks the person at the command's terminal to decide a request. The signal withdraws the question. */
export type Ask = (request: ApprovalRecord, signal: AbortSignal) => Promise<Decision | null>;

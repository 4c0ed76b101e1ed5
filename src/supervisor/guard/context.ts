import type { Decision } from "../../core/approval.ts";
import type { ApprovalRecord } from "../../core/approval-record.ts";
import type { Attempt, Ending, Job } from "../../core/job.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import type { Place } from "../../core/risk/judge.ts";
import type { Role } from "../../core/roles.ts";
import type { Endpoint } from "../../host/loopback.ts";
import type { Runtime } from "../runtime.ts";
import type { Tracker } from "../workspace/tracker.ts";
import type { Heartbeat } from "./heartbeat.ts";
import type { Gate } from "./writer.ts";

/** An attempt in progress, as each of its phases sees it. */
export interface Live {
  rt: Runtime;
  job: Job;
  attempt: Attempt;
  role: Role;
  place: Place;
  /** Why the attempt has no sandbox. Null if it has one. */
  unsandboxed: string | null;
  ask: Ask | undefined;
  /** For a job whose agent is code in this process. */
  loop: ((live: Live) => Promise<{ ending: Ending; answer: string | null }>) | undefined;
  endpoint: Endpoint;
  gate: Gate;
  heartbeat: Heartbeat;
  tracker: Tracker;
  /** What every process of the attempt inherits, before its lane's `env` is added for the agent. */
  env: Env;
  /** A private folder that is removed after the attempt. */
  scratch: string;
}

/** Answers what the agent posts to its attempt. */
export type HookRoute = (payload: JsonObject) => Promise<unknown>;

/** Puts a request to the person at the command's own terminal, until the signal withdraws it. */
export type Ask = (request: ApprovalRecord, signal: AbortSignal) => Promise<Decision | null>;

import type { Attempt, Job } from "../../core/job.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import type { Place } from "../../core/risk/judge.ts";
import type { Role } from "../../core/roles.ts";
import type { Endpoint } from "../../host/loopback.ts";
import type { Gate } from "../guard/gate.ts";
import type { Runtime } from "../runtime.ts";
import type { Tracker } from "../workspace/tracker.ts";
import type { Heartbeat } from "./heartbeat.ts";
import type { Foreground } from "./watcher.ts";

/** An attempt in progress, as each of its phases sees it. */
export interface Live {
  rt: Runtime;
  job: Job;
  attempt: Attempt;
  role: Role;
  place: Place;
  /** Why the attempt has no sandbox. Null if it has one. */
  unsandboxed: string | null;
  ask: Foreground["ask"];
  endpoint: Endpoint;
  gate: Gate;
  heartbeat: Heartbeat;
  tracker: Tracker;
  /** What every process of the attempt inherits, before its lane's own settings. */
  env: Env;
  /** A private folder that is removed after the attempt. */
  scratch: string;
}

/** Answers what the agent posts to its attempt. */
export type HookRoute = (payload: JsonObject) => Promise<unknown>;

import type { Attempt, Job } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import type { Gate } from "../guard/gate.ts";
import type { Runtime } from "../runtime.ts";
import type { Tracker } from "../workspace/tracker.ts";
import type { Heartbeat } from "./heartbeat.ts";

/** An attempt in progress, as each of its phases sees it. */
export interface Live {
  rt: Runtime;
  job: Job;
  attempt: Attempt;
  gate: Gate;
  heartbeat: Heartbeat;
  tracker: Tracker;
  /** What every process of the attempt inherits, before its lane's own settings. */
  env: Env;
  /** A private folder that is removed after the attempt. */
  scratch: string;
}

import type { Policy } from "../../core/policy.ts";
import type { Runtime } from "../runtime.ts";
import { type BreakerRecord, checkBreaker, recordResult, viewBreakers } from "./breakers.ts";
import { viewLaneBreakers } from "./lanes.ts";
import type { RecordedError, ScriptError } from "./record.ts";

/** Where a script inside a job sends these. Resetting is not among them: that is for a person. */
export const BREAKER_PATH = "/v1/breakers";

export type ScriptRequest = { verb: "list" } | ({ verb: "check" | "record-success" | "record-error" } & ScriptError);

export type ScriptAnswer = { breakers: BreakerRecord[] } | (BreakerRecord & { allowed?: boolean }) | RecordedError;

interface ScriptScope {
  project: string;
  /** Null inside a job, where to escalate is to climb the ladder. */
  root: string | null;
  /** Only an error needs them, so that `check` loads no configuration. */
  defaults(): Promise<Pick<Policy, "recovery" | "classes" | "notify">>;
}

/** One way in for scripts, inside a job or not, so that they share one set of counters. */
export async function serveScript(rt: Runtime, scope: ScriptScope, request: ScriptRequest): Promise<ScriptAnswer> {
  if (request.verb === "list")
    return { breakers: [...(await viewLaneBreakers(rt, scope.project)), ...(await viewBreakers(rt, scope.project))] };
  const key = { project: scope.project, context: request.context };
  if (request.verb === "check") return checkBreaker(rt, key, request.chosen, "a script");
  if (request.verb === "record-success") return recordResult(rt, key, request.chosen, { outcome: "success" });
  return (await import("./record.ts")).recordError(rt, scope, request, await scope.defaults());
}

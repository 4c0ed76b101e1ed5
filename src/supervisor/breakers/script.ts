import type { Policy } from "../../core/policy.ts";
import type { Runtime } from "../runtime.ts";
import { type BreakerRecord, checkBreaker, recordResult, viewBreakers } from "./breakers.ts";
import { viewLaneBreakers } from "./lanes.ts";
import type { RecordedError, ScriptError } from "./record-error.ts";

/**
 * Where a script inside a job sends its requests. There is no request to reset a breaker, as only a person may do that.
 */
export const BREAKER_PATH = "/v1/breakers";

export type ScriptRequest = { verb: "list" } | ({ verb: "check" | "record-success" | "record-error" } & ScriptError);

export type ScriptAnswer = { breakers: BreakerRecord[] } | (BreakerRecord & { allowed?: boolean }) | RecordedError;

interface ScriptScope {
  project: string;
  /** The folder for escalation files. Null inside a job, where an escalation fails the attempt instead. */
  root: string | null;
  /** Called only to record an error, so that `check` does not have to load the settings. */
  defaults(): Promise<Pick<Policy, "recovery" | "classes" | "notify">>;
}

/** Answers a script's request. Scripts inside and outside jobs both come through here, so they share their counts. */
export async function serveScript(rt: Runtime, scope: ScriptScope, request: ScriptRequest): Promise<ScriptAnswer> {
  if (request.verb === "list")
    return { breakers: [...(await viewLaneBreakers(rt, scope.project)), ...(await viewBreakers(rt, scope.project))] };
  const key = { project: scope.project, context: request.context };
  if (request.verb === "check") return checkBreaker(rt, key, request.chosen, "a script");
  if (request.verb === "record-success") return recordResult(rt, key, request.chosen, { outcome: "success" });
  return (await import("./record-error.ts")).recordError(rt, scope, request, await scope.defaults());
}

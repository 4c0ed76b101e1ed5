import type { JobSituation } from "../handoff/options.ts";
import type { Attempt, Ending } from "../job.ts";
import type { RecoveryChoice } from "../recovery.ts";
import { isOwnCode, type RunMode } from "../run-mode.ts";
import type { LaneExclusion, Routing } from "./routing.ts";

/** After a longer wait than this is asked for, the job leaves its lane, and takes a fallback if it has one. */
const SHORT_WAIT_MS = 120_000;
/** After this many attempts in a row that made no call, a person must look. */
const MAX_FRUITLESS = 30;

/**
 * If the lane is at fault and retrying soon is no use, returns the job's excluded lanes with this lane added. Null if
 * the job should stay, has no usable lane left, or has failed like this too often.
 */
export function leaveLane(
  ending: Ending & { type: "failed" },
  choice: RecoveryChoice | null,
  { attempts, nowMs }: { attempts: readonly Attempt[]; nowMs: number },
  { policy, excluded, mode }: JobSituation,
): Routing["excluded"] | null {
  const exclusion = ending.launch ? "never" : exclusionFor(ending, choice, mode, nowMs);
  if (exclusion === null) return null;
  const next = { ...excluded, [policy.lane.name]: exclusion };
  const fruitless = attempts.length - 1 - attempts.findLastIndex(({ why, end }) => why.byPerson || end?.calls);
  const hasUsableLane = [policy.lane, ...policy.route].some(
    ({ name }) => next[name] !== "never" && next[name] !== "login",
  );
  return hasUsableLane && fruitless < MAX_FRUITLESS ? next : null;
}

function exclusionFor(
  ending: Ending & { type: "failed" },
  choice: RecoveryChoice | null,
  mode: RunMode,
  nowMs: number,
): LaneExclusion | null {
  const fault = ending.failures.find(({ ofLane }) => ofLane);
  if (!fault || !choice) return null;
  const waitMs = choice.action === "retry" ? choice.waitMs : undefined;
  const waitedOut = choice.action === "escalate" && choice.waitedOut;
  if (waitMs === undefined && !waitedOut && !(fault.class === "auth" && choice.action === "escalate")) return null;
  if (isOwnCode(mode) && !mode.lane.rerun) return "never";
  if (fault.class === "auth") return "login";
  if (fault.class === "quota_exhausted") return "quota";
  if (waitedOut) return nowMs + mode.lane.breakers.infra.cooldownMs;
  return waitMs !== undefined && waitMs > SHORT_WAIT_MS ? nowMs + waitMs : null;
}

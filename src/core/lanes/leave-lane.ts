import type { Situation } from "../handoff/options.ts";
import type { Attempt, Ending } from "../job.ts";
import type { Policy } from "../policy.ts";
import type { Step } from "../recovery.ts";
import type { Routing, Shut } from "./routing.ts";

/** A longer wait is put off: the job gives up its place, and takes a fallback if it has one. */
const SHORT_WAIT_MS = 120_000;
/** After this many attempts in a row that got nowhere, a person must look. */
const MAX_FRUITLESS = 30;

/** Where the lane is at fault and retrying at once is no use: the job's lanes with that one shut, if any is left. */
export function detour(
  ending: Ending & { type: "failed" },
  step: Step | null,
  { attempts, nowMs }: { attempts: readonly Attempt[]; nowMs: number },
  { policy, shut, plain }: Situation,
): Routing["shut"] | null {
  const mark = ending.launch ? "never" : shutFor(ending, step, policy, plain, nowMs);
  if (mark === null) return null;
  const next = { ...shut, [policy.lane.name]: mark };
  const fruitless = attempts.length - 1 - attempts.findLastIndex(({ turn, end }) => turn.byPerson || end?.calls);
  const hasWay = [policy.lane, ...policy.route].some(({ name }) => next[name] !== "never" && next[name] !== "login");
  return hasWay && fruitless < MAX_FRUITLESS ? next : null;
}

function shutFor(
  ending: Ending & { type: "failed" },
  step: Step | null,
  { lane }: Policy,
  plain: boolean,
  nowMs: number,
): Shut | null {
  const fault = ending.failures.find(({ ofLane }) => ofLane);
  if (!fault || !step) return null;
  const waitMs = step.action === "retry" ? step.waitMs : undefined;
  const waitedOut = step.action === "escalate" && step.waitedOut;
  if (waitMs === undefined && !waitedOut && !(fault.class === "auth" && step.action === "escalate")) return null;
  if (plain && !lane.rerun) return "never";
  if (fault.class === "auth") return "login";
  if (fault.class === "quota_exhausted") return "quota";
  if (waitedOut) return nowMs + lane.breakers.infra.cooldownMs;
  return waitMs !== undefined && waitMs > SHORT_WAIT_MS ? nowMs + waitMs : null;
}

// What the ways to run an agent have in common.
import type { Report } from "../../agents/agent.ts";
import { formatAmount } from "../../core/budget.ts";
import { blamesProvider } from "../../core/failures/classify.ts";
import { type Ending, failedWith } from "../../core/job.ts";
import type { JsonObject } from "../../core/json.ts";
import { laneVariables, requireReferences } from "../../core/lane-env.ts";
import type { Env } from "../../core/machine.ts";
import type { Lane } from "../../core/policy.ts";
import { clipStart, oneLine } from "../../core/text.ts";
import { checksAfterEdit } from "../checks/after-edit.ts";
import { classifyNow } from "../classify.ts";
import { CallGuard } from "../guard/call-guard.ts";
import type { AttemptContext } from "../guard/context.ts";
import { holdForApproval } from "../guard/hold.ts";

const MAX_REASON_CHARS = 2000;
const SHOWN_STDERR_CHARS = 500;

/** An agent that was told to stop gets this long to save its conversation and leave. */
export const EXIT_GRACE_MS = 1000;

/** Runs the agent of one attempt, in one of the ways that `RunMode` names. */
export interface Runner {
  /** Runs the agent until it has answered or must stop. It does not run the checks. */
  run(): Promise<AgentResult>;
  /** Answers what the agent posts to the attempt's server. */
  answerHook(payload: JsonObject): Promise<unknown>;
}

export interface AgentResult {
  ending: Ending;
  answer: string | null;
}

/** A job's guard holds a call until an approver decides, and runs the checks that watch edits. */
export function guardOfJob(context: AttemptContext): CallGuard {
  return new CallGuard(context, {
    approve: (call, ruling, patienceMs) => holdForApproval(context, call, ruling, patienceMs),
    afterEdit: (changes) => checksAfterEdit(context, changes),
    takeMessages: () => context.inbox.take(),
  });
}

/** Records the attempt's first line, which names its limits. `billing` is the account that pays. */
export function announceLaunch(
  { job, attempt, mode, writer, unsandboxed, sandbox: { report } }: AttemptContext,
  billing: string | null,
): void {
  const { limits } = job.policy.budget;
  writer.backlog.open([
    {
      type: "agent.launched",
      attempt: attempt.ordinal,
      cause: attempt.why.cause,
      lane: mode.lane.name,
      limits: mode.seesCalls ? limits : { time: limits.time },
      billing,
      role: mode.role.name,
      sandboxed: !unsandboxed,
      sandbox: report && { by: report.by, ...report.held },
      unsandboxed_because: unsandboxed,
    },
  ]);
  void writer.pass([]);
}

/**
 * Turns an adapter's report into the attempt's ending. `neverHooked` means that the agent died before its first hook.
 */
export function endingOf({ rt, job, mode }: AttemptContext, { outcome }: Report, neverHooked = false): Ending {
  if (outcome.type === "answered") return outcome;
  if (outcome.type === "over_budget") {
    const { meter } = outcome;
    const limit = job.policy.budget.limits[meter];
    const amount = limit === undefined ? "" : ` of ${formatAmount(meter, limit)}`;
    const reason = `The ${meter} budget${amount} is spent, by the agent's own estimate.`;
    return { type: "stopped", stop: { signal: meter, reason } };
  }
  const { redact } = rt.secrets;
  const stderrEnd = clipStart(redact(outcome.stderr ?? ""), SHOWN_STDERR_CHARS);
  const reason = oneLine(`${redact(outcome.reason)} ${stderrEnd}`, MAX_REASON_CHARS);
  if (!outcome.fault) return { type: "failed", reason, failures: [] };
  const classified = classifyNow(rt, outcome.fault);
  // A plain program's timeout is about its own task. An agent's is about its provider.
  const providerTimedOut = classified.class === "timeout" && mode.seesCalls;
  const ofLane = neverHooked || providerTimedOut || blamesProvider(outcome.fault, classified.class);
  return failedWith([{ of: "agent", ofLane, ...classified, fromTool: false, summary: reason, output: "" }]);
}

/**
 * Adds the lane's `env` to what its agent inherits. References to variables are filled in from `own`, Belay's whole
 * environment.
 */
export function laneEnv(inherited: Env, lane: Lane, own: Env): Env {
  requireReferences(lane, own);
  const env: Env = { ...inherited, ...laneVariables(lane, own) };
  const usesProxy = Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name]);
  if (!usesProxy) return env;
  // Hooks must reach this machine's loopback, not a proxy's.
  const direct = [env.no_proxy ?? env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(",");
  return { ...env, no_proxy: direct, NO_PROXY: direct };
}

import type { Launch } from "../../agents/agent.ts";
import { renderBrief, withMessage } from "../../core/brief.ts";
import { laneFor } from "../../core/job.ts";
import { laneVariables, requireReferences } from "../../core/lane-env.ts";
import type { Env } from "../../core/machine.ts";
import type { Lane } from "../../core/policy.ts";
import { isReadOnly } from "../../core/roles.ts";
import type { Spend } from "../../core/spend.ts";
import type { Live } from "../guard/context.ts";
import { viewFile } from "../jobs/record.ts";

/** What an agent's folder is told, to build its command line from. */
export function launchOf(
  { rt, job, attempt, env, scratch, role, unsandboxed, endpoint }: Live,
  lane: Lane,
  spend: Spend,
): Launch {
  const { cost } = job.policy.budget.limits;
  const { cause, message } = attempt.turn;
  const cwd = lane.cwd ?? job.workspace;
  return {
    lane,
    cwd,
    env: { ...laneEnv(env, lane, rt.env), PWD: cwd },
    scratch,
    sandboxed: !unsandboxed,
    // An agent's own read-only mode would make no exception for an artifact.
    readOnly: isReadOnly(role) && !role.artifacts?.length,
    endpoint,
    prompt: cause === "consult" ? withMessage(job.prompt, message) : job.prompt,
    brief: renderBrief(job, attempt.turn),
    briefFile: viewFile(job, "brief.md"),
    message,
    conversation: attempt.conversation,
    // An agent counts at list prices, so it is not told of a limit that goes by the person's own.
    costLeftUsd: cost === undefined || job.policy.prices?.length ? null : cost - spend.costUsd,
  };
}

/** Adds the lane's `env` to what its agent inherits. References are filled in from `own`, where nothing is hidden. */
export function laneEnv(inherited: Env, lane: Lane, own: Env): Env {
  requireReferences(lane, own);
  const env: Env = { ...inherited, ...laneVariables(lane, own) };
  // Hooks must reach this machine's loopback, not a proxy's.
  const proxied = Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name]);
  const direct = [env.no_proxy ?? env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(",");
  return proxied ? { ...env, no_proxy: direct, NO_PROXY: direct } : env;
}

/** The attempt's first line, which names its limits. */
export function announceLaunch({ job, attempt, gate, role, unsandboxed }: Live, billing: string | null): void {
  const lane = laneFor(job.policy, attempt.turn);
  const { limits } = job.policy.budget;
  gate.backlog.open([
    {
      type: "agent.launched",
      attempt: attempt.ordinal,
      cause: attempt.turn.cause,
      lane: lane.name,
      limits: lane.hooks ? limits : { time: limits.time },
      billing,
      role: role.name,
      sandboxed: !unsandboxed,
      unsandboxed_because: unsandboxed,
    },
  ]);
  void gate.pass([]);
}

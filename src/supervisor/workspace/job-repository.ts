import type { Worktree } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import { withoutSecrets } from "../../core/sandbox/secrets.ts";
import { bubblewrapWords } from "../../host/sandbox/bubblewrap.ts";
import { planMounts } from "../../host/sandbox/plan.ts";
import { checkoutOf, topOf } from "../../host/worktrees/clone.ts";
import { JobRepository } from "../../host/worktrees/repository.ts";
import type { Runtime } from "../runtime.ts";
import { pathPolicyOf } from "./path-policy.ts";
import { inheritedEnv, type Placed, specOf } from "./sandbox-spec.ts";

/**
 * What Belay's git commands in a job's folder get, since the job may have set up a filter or a hook. They need neither
 * caches nor a network.
 */
export async function confinementOf(rt: Runtime, job: Placed): Promise<{ env: Env; sandbox: string[] }> {
  const { policy, workspace, worktree } = job;
  const { mode, env: kept, network } = policy.lane.sandbox;
  const env = inheritedEnv(rt, job, policy.lane);
  const support = mode === "off" ? null : await rt.launcher.sandboxSupport();
  if (!support || support.problem) return { env, sandbox: [] };
  const spec = specOf(rt, job, policy.lane, pathPolicyOf(workspace, policy, rt.env));
  // A child's branch is also set in its lead's repository.
  const lead = worktree && topOf(worktree.source) !== checkoutOf(worktree) ? [topOf(worktree.source)] : [];
  const mounts = planMounts({ ...spec, own: [...spec.own, ...lead] }, rt.env);
  return {
    env: kept ? withoutSecrets(env, kept).env : env,
    sandbox: bubblewrapWords(
      { mounts, isNested: false, isReadOnly: false, cutsNetwork: network !== null },
      support,
      rt.env,
    ),
  };
}

export async function repositoryOf(rt: Runtime, job: Placed, worktree: Worktree): Promise<JobRepository> {
  const { env, sandbox } = await confinementOf(rt, job);
  return new JobRepository(worktree, env, sandbox);
}

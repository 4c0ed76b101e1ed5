import type { Job, Worktree } from "../../core/job.ts";
import { withoutHidden } from "../../core/lane-env.ts";
import type { Env } from "../../core/machine.ts";
import { withheldFrom } from "../../core/notify/receivers.ts";
import { JobRepository } from "../../host/worktrees/repository.ts";
import type { Runtime } from "../runtime.ts";
import { pathPolicyOf } from "./path-policy.ts";

/** What a job's programs get. Git in a job's folder gets the same, since the job may have set up a filter or a hook. */
export async function confinementOf(rt: Runtime, { policy, workspace }: Job): Promise<{ env: Env; sandbox: string[] }> {
  const env = { ...withoutHidden(rt.env, policy.lane), ...withheldFrom(policy) };
  if (policy.sandbox === "off" || (await rt.launcher.sandboxProblem())) return { env, sandbox: [] };
  return {
    env,
    sandbox: await rt.launcher.sandboxWords({ pathPolicy: pathPolicyOf(workspace, policy, rt.env), writable: null }),
  };
}

export async function repositoryOf(rt: Runtime, job: Job, worktree: Worktree): Promise<JobRepository> {
  const { env, sandbox } = await confinementOf(rt, job);
  return new JobRepository(worktree, env, sandbox);
}

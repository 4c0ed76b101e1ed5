// What every sandbox of a job has in common, whether it holds the agent, a check or one of Belay's git commands.

import { dirname, join } from "node:path";
import { AGENTS } from "../../agents/index.ts";
import { userSettingsFolder } from "../../config/user.ts";
import type { Job } from "../../core/job.ts";
import { withoutHidden } from "../../core/lane-env.ts";
import type { Env } from "../../core/machine.ts";
import { withheldFrom } from "../../core/notify/receivers.ts";
import { below } from "../../core/paths.ts";
import type { Lane } from "../../core/policy.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import { homeOf } from "../../host/home.ts";
import { realPath } from "../../host/real-path.ts";
import { gitFoldersAt, hasLinkedWorktree } from "../../host/sandbox/git-folders.ts";
import type { SandboxSpec } from "../../host/sandbox/plan.ts";
import { checkoutAround } from "../../host/worktrees/clone.ts";
import type { Runtime } from "../runtime.ts";

export type Placed = Pick<Job, "policy" | "workspace" | "worktree" | "ancestors">;

/** Holds the covers, caches and private folders of sandboxes. */
export function sandboxFolder({ env }: Runtime, ...names: string[]): string {
  return join(realPath(homeOf(env)), "sandboxes", ...names);
}

/** What a job's programs inherit, before the sandbox takes out what looks secret. */
export function inheritedEnv(rt: Runtime, { policy }: Placed, lane: Lane): Env {
  return { ...withoutHidden(rt.env, lane), ...withheldFrom(policy) };
}

export function specOf(rt: Runtime, job: Placed, lane: Lane, pathPolicy: PathPolicy): SandboxSpec {
  const { worktree, policy } = job;
  return {
    pathPolicy,
    files: lane.sandbox.files,
    isReadOnly: false,
    artifacts: [],
    own: ownFolders(job),
    others: worktree ? [policy.source.root, worktree.source, worktree.gitFolder, dirname(worktree.path)] : [],
    agentPaths: Object.values(AGENTS).flatMap((agent) => agent.userFolders?.(rt.env) ?? []),
    shown: [],
    denied: [],
    settingsFolder: lane.sandbox.files && userSettingsFolder(rt.env),
    coverFolder: sandboxFolder(rt, "covers"),
    more: [],
  };
}

/** None of this is taken from a file that a job could have left behind, since that could then name any folder. */
function ownFolders({ workspace, worktree, ancestors }: Placed): string[] {
  if (worktree) {
    const { path, gitFolder } = worktree;
    return [path, hasLinkedWorktree(gitFolder, path) ? gitFolder : join(gitFolder, "lfs")];
  }
  const top = checkoutAround(workspace);
  if (top === null) return [];
  const { own, common } = gitFoldersAt(top);
  if (own === join(realPath(top), ".git")) return [own];
  if (hasLinkedWorktree(common, top) && below(common, own)) return [common];
  return ancestors.length === 0 ? [own] : [];
}

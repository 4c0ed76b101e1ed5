import { join, resolve } from "node:path";
import { BelayError } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import type { Job } from "../../core/job.ts";
import { below } from "../../core/paths.ts";
import type { Policy } from "../../core/policy.ts";
import { judge } from "../../core/risk/judge.ts";
import { withRealPaths } from "../../core/risk/path-policy.ts";
import { realPath } from "../../host/real-path.ts";
import type { Runtime } from "../runtime.ts";
import { pathPolicyOf } from "../workspace/path-policy.ts";

/**
 * Returns the policy with its artifacts resolved to real paths and made writable. Throws if an artifact may not be
 * written.
 */
export function grantArtifacts(
  rt: Runtime,
  { policy, workspace, worktree }: Pick<Job, "policy" | "workspace" | "worktree">,
  parent: Job | undefined,
): Policy {
  if (policy.evidence.artifacts.length === 0) return policy;
  const pathPolicy = withRealPaths(pathPolicyOf(workspace, policy, rt.env));
  const artifacts = policy.evidence.artifacts.map((given) => {
    const path = realPath(
      resolve(
        policy.lane.cwd ?? workspace,
        given.replace(/^~(?=\/)/, () => pathPolicy.home),
      ),
    );
    if (given.includes("*"))
      throw new BelayError(
        "bad_usage",
        `An artifact is one path, so ${given} cannot have a wildcard. Name its folder, with a final /.`,
      );
    const touches = (own: string): boolean =>
      below(own.toLowerCase(), path.toLowerCase()) !== null || below(path, own) !== null;
    if (pathPolicy.protectedPaths.some(touches))
      throw new BelayError(
        "refused",
        `The artifact ${path} is or holds Belay's configuration, state or hooks. Name another.`,
      );
    if (parent && !mayWrite(rt, parent, worktree ? below(workspace, path) : null, path))
      throw new BelayError(
        "refused",
        `The artifact ${path} is not this job's to write, so it cannot be its child's. Name another.`,
      );
    return given.endsWith("/") ? `${path}/` : path;
  });
  const role = { ...policy.role, artifacts: artifacts.map((path) => path.replace(/\/$/, "")) };
  return { ...policy, role, evidence: { ...policy.evidence, artifacts } };
}

/**
 * Whether the parent may write the path. A path in the child's worktree is judged as that path in the parent's
 * workspace.
 */
function mayWrite(rt: Runtime, { policy, workspace }: Job, inWorktree: string | null, path: string): boolean {
  const call: Call = {
    tool: "write",
    kind: "write",
    paths: [inWorktree === null ? path : join(workspace, inWorktree)],
  };
  const context = {
    role: { ...policy.role, tools: null },
    rules: policy.rules,
    pathPolicy: pathPolicyOf(workspace, policy, rt.env),
  };
  return judge(call, context).verdict === "allow";
}

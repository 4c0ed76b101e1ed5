import type { Worktree } from "../../core/job.ts";
import { landedOf } from "../../core/landing.ts";
import type { Env } from "../../core/machine.ts";
import { gitIn, withScratchObjects } from "../git.ts";

/** Whether a branch of the person's has this commit, or all that it changes. */
export async function isLanded(worktree: Worktree, commit: string, env: Env): Promise<boolean> {
  // A landing writes new commits, and a lead's branch is not in this repository at all.
  if (landedOf(worktree).some(({ tip, after }) => commit === tip || commit === after)) return true;
  const git = gitIn(worktree.gitFolder, env, { isGitFolder: true });
  const holders = await git.maybe(
    "for-each-ref",
    "--format=%(refname)",
    "--contains",
    commit,
    "refs/heads",
    "refs/remotes",
  );
  if (holders === null) return false;
  if (holders.split("\n").some((ref) => ref !== "" && !/\/belay\/[0-9a-f]{8}$/.test(ref))) return true;
  // After a squash or a rebase the commits differ, but merging the branch would change nothing.
  const merged = await withScratchObjects(worktree.gitFolder, env, (scratch) =>
    gitIn(worktree.gitFolder, scratch, { isGitFolder: true }).maybe("merge-tree", "--write-tree", "HEAD", commit),
  );
  return merged !== null && merged === (await git.run("rev-parse", "HEAD^{tree}"));
}

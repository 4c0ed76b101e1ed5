// Whether a job's work is on a branch of the person's. Git decides that, whatever the store says.
import type { Landing, Worktree } from "../../core/job.ts";
import { landedOf } from "../../core/landing.ts";
import type { Env } from "../../core/machine.ts";
import { type Git, gitIn, recordsOf, withScratchObjects } from "../git.ts";

const JOB_BRANCH = /\/belay\/[0-9a-f]{8}$/;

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
  if (holders.split("\n").some((ref) => ref !== "" && !JOB_BRANCH.test(ref))) return true;
  // Its commits add up to nothing, as when a conflict was resolved against it. Only they hold what it had done.
  const isEmpty = (await git.maybe("diff-tree", "--quiet", "-r", worktree.base, commit)) !== null;
  if (isEmpty && worktree.commit !== null) return false;
  const current = (await git.maybe("symbolic-ref", "--quiet", "HEAD")) ?? "HEAD";
  for (const ref of new Set([current, ...(worktree.into ? [`refs/heads/${worktree.into}`] : [])]))
    if (!JOB_BRANCH.test(ref) && (await addsNothing(worktree, commit, ref, env))) return true;
  return false;
}

/** After a squash or a rebase the commits differ, but merging the branch would change nothing. */
function addsNothing({ gitFolder }: Worktree, commit: string, ref: string, env: Env): Promise<boolean> {
  return withScratchObjects(gitFolder, env, async (scratch) => {
    const git = gitIn(gitFolder, scratch, { isGitFolder: true });
    const merged = await git.maybe("merge-tree", "--write-tree", ref, commit);
    return merged !== null && merged === (await git.run("rev-parse", `${ref}^{tree}`));
  });
}

/** Whether every file that differs between `before` and `after` is in `target` as it was before. */
export async function isUndone(git: Git, before: string, after: string, target: string): Promise<boolean> {
  const pathsTo = async (commit: string): Promise<string[]> =>
    recordsOf(await git.raw("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, commit, "--"));
  const changedInTarget = new Set(await pathsTo(target));
  return (await pathsTo(after)).every((path) => !changedInTarget.has(path));
}

/** Whether a person has taken a landing off its target, with a reset or a revert. */
export async function wasTakenBack(
  { gitFolder }: Worktree,
  { into, before, after }: Landing,
  env: Env,
): Promise<boolean> {
  const git = gitIn(gitFolder, env, { isGitFolder: true });
  const target = `refs/heads/${into}`;
  const changed = await git.maybe("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after);
  if (!changed || !(await isUndone(git, before, after, target).catch(() => false))) return false;
  // It may also have been the task of a later job to take those changes out again.
  const last = await git.maybe(
    "log",
    "-1",
    "--format=%B",
    `${after}..${target}`,
    "--",
    ...recordsOf(changed).slice(0, 100),
  );
  return !/^Belay-Job: /m.test(last ?? "");
}

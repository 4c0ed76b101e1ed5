import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { BelayError, messageOf } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { ORIGIN_FILE, parseOrigin } from "../core/origin.ts";
import { readIfPresent } from "./files.ts";
import { type Git, gitIn } from "./git.ts";

export interface Checkout {
  gitFolder: string;
  head: string;
  /** Undefined if HEAD is detached. */
  branch: string | undefined;
  /** From the top of the checkout to the folder that was asked about. */
  prefix: string;
  /** It has changes or new files that no commit holds. */
  isDirty: boolean;
}

/** Null outside a repository, or before its first commit. If git cannot read the repository, that is thrown. */
export async function inspectCheckout(folder: string, env: Env, sandbox?: readonly string[]): Promise<Checkout | null> {
  const gitFolder = await findGitFolder(folder, env);
  if (gitFolder === null) return null;
  const git = gitIn(folder, env, { sandbox });
  // This comes first because it fails, with the reason, if the last commit is damaged.
  const isDirty = (await git.run("status", "--porcelain", "--untracked-files=normal")) !== "";
  const found = await git.maybe("rev-parse", "--show-prefix", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--");
  if (found === null) {
    // This succeeds for a branch that has no commit yet, and fails for one whose file is damaged.
    const branch = await git.maybe("symbolic-ref", "HEAD");
    if (branch === null) throw damaged(gitFolder, "its current branch cannot be read");
    return null;
  }
  const [prefix = "", head = "", ref = ""] = found.split("\n");
  // A job that starts from another job's repository belongs to the person's all the same.
  const origin = parseOrigin(readIfPresent(join(dirname(gitFolder), ORIGIN_FILE)));
  return {
    gitFolder: origin?.gitFolder ?? gitFolder,
    head,
    branch: /^refs\/heads\/(.+)/.exec(ref)?.[1],
    prefix,
    isDirty,
  };
}

/** The checkout as if it were at `ref`. A local branch of that name is where work from there is meant to go. */
export async function atRef(checkout: Checkout, git: Git, ref: string): Promise<Checkout> {
  const head = await git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
  if (!head)
    throw new BelayError("bad_usage", `There is no commit or branch ${ref}. Check its name, or fetch it first.`);
  const isBranch = (await git.maybe("show-ref", "--verify", `refs/heads/${ref}`)) !== null;
  return { ...checkout, head, branch: isBranch ? ref : checkout.branch, isDirty: false };
}

/** The repository's shared folder, if it holds this commit. If git cannot read the repository, that is thrown. */
export async function gitFolderWith(folder: string, commit: string, env: Env): Promise<string | null> {
  const gitFolder = existsSync(folder) ? await findGitFolder(folder, env) : null;
  if (gitFolder === null) return null;
  const found = await gitIn(folder, env).maybe("rev-parse", "--verify", `${commit}^{commit}`);
  return found === null ? null : gitFolder;
}

/** The shared folder of the repository that `folder` is in, or null if it is in none. */
async function findGitFolder(folder: string, env: Env): Promise<string | null> {
  const dotGit = nearestDotGit(folder);
  if (dotGit === null) return null;
  // In English, because the message is read below.
  const git = gitIn(folder, { ...env, LC_ALL: "C" });
  try {
    const gitFolder = await git.run("rev-parse", "--git-common-dir");
    return realpathSync(resolve(folder, gitFolder));
  } catch (error) {
    if (!messageOf(error).includes("not a git repository (or any")) throw error;
    // git says this of a damaged repository, and also of a sound one that lies beyond the limits of its search.
    const isSound = (await git.maybe("rev-parse", "--resolve-git-dir", dotGit)) !== null;
    if (isSound) return null;
    throw damaged(dotGit, "git does not recognise it, as happens when its HEAD file is broken");
  }
}

/** In a worktree or a submodule `.git` is a file. A `.git` folder without objects holds no repository. */
function nearestDotGit(folder: string): string | null {
  const dotGit = join(folder, ".git");
  if (existsSync(join(dotGit, "objects")) || statSync(dotGit, { throwIfNoEntry: false })?.isFile()) return dotGit;
  return dirname(folder) === folder ? null : nearestDotGit(dirname(folder));
}

function damaged(gitFolder: string, sign: string): BelayError {
  return new BelayError("git_failed", `The repository ${gitFolder} is damaged: ${sign}. Repair it, or clone it again.`);
}

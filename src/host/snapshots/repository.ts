import { dirname, join, relative, resolve } from "node:path";
import { lineage, parentOf, TOP } from "../../core/edits.ts";
import { readText, statOf } from "./disk.ts";
import { git, gitSync } from "./git.ts";
import { encodePath, splitRecords } from "./names.ts";
import type { Shadow } from "./shadow.ts";

/** One of the user's repositories. Only a rollback writes to it. */
export interface Repository {
  top: string;
  gitDir: string;
  /** What all its worktrees share. */
  commonDir: string;
  excludeFile: string;
}

/** In a submodule or a linked worktree, `.git` is a file that names the real git directory. */
export function repositoryAt(top: string): Repository | undefined {
  const dotGit = join(top, ".git");
  const canBeAnArgument = typeof encodePath(top) === "string";
  if (!statOf(dotGit) || !canBeAnArgument) return undefined;
  const pointer = readText(dotGit)?.match(/^gitdir: (.+)/)?.[1];
  // An agent's sandbox may put an empty `.git` in any folder that it can write.
  if (!pointer && !statOf(join(dotGit, "HEAD"))) return undefined;
  const gitDir = pointer ? resolve(top, pointer) : dotGit;
  const commonDir = resolve(gitDir, readText(join(gitDir, "commondir"))?.trim() ?? ".");
  return { top, gitDir, commonDir, excludeFile: join(commonDir, "info/exclude") };
}

/** The nearest repository at or above a folder, and the `.gitignore` files on the way there. */
export function repositoryAround(folder: string): { repository?: Repository; ignoreFiles: string[] } {
  const repository = repositoryAt(folder);
  const above = repository || folder === dirname(folder) ? undefined : repositoryAround(dirname(folder));
  const ignoreFiles = [join(folder, ".gitignore"), ...(above?.repository ? above.ignoreFiles : [])];
  return { repository: repository ?? above?.repository, ignoreFiles };
}

/** One call asks about many folders of one repository, so the last index that was read is remembered. */
let lastIndex: { stamp: string; folders: ReadonlySet<string> } | undefined;

/** Whether the repository around a folder tracks files in it. True if git cannot tell. */
export function hasTrackedFiles(folder: string): boolean {
  const { repository } = repositoryAround(folder);
  const index = repository && statOf(join(repository.gitDir, "index"));
  if (!repository || !index) return false;
  const stamp = [repository.gitDir, index.ino, index.size, index.ctimeMs].join();
  if (lastIndex?.stamp !== stamp) {
    const output = gitSync(["ls-files", "-z"], repository.gitDir, repository.top);
    if (!output) return true;
    const parents = new Set(splitRecords(output).map(parentOf));
    lastIndex = { stamp, folders: new Set([...parents].flatMap(lineage)) };
  }
  return lastIndex.folders.has(relative(repository.top, folder) || TOP);
}

/** The files that a repository tracks although a rule ignores them. A broken repository tracks none. */
export async function trackedDespiteRules(shadow: Shadow, { top, gitDir }: Repository): Promise<string[]> {
  const args = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "-X", shadow.file("info/exclude")];
  return git(shadow, args, { gitDir, workTree: top }).then(splitRecords, () => []);
}

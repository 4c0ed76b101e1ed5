// Finds the git folders that a workspace uses.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Env } from "../../core/machine.ts";
import { entriesOf, readPlainFile } from "../files.ts";
import { gitIn } from "../git.ts";
import { realPath } from "../real-path.ts";
import { pace } from "../snapshots/pace.ts";
import { checkoutAround, gitFolderAt } from "../worktrees/clone.ts";
import { gitlinksOf } from "../worktrees/repository.ts";

const MAX_FOLDERS = 5000;
const MAX_PATH_BYTES = 4096;
const NOT_SEARCHED = /^(\.git|\.belay|node_modules|\.?venv|site-packages|\.cache|target)$/;

/** A checkout's own git folder, and the one that it shares with the other worktrees. They may be the same. */
export function gitFoldersAt(top: string): { own: string; common: string } {
  const own = realPath(gitFolderAt(top));
  const common = readPlainFile(join(own, "commondir"), MAX_PATH_BYTES)?.trim();
  return { own, common: common ? realPath(resolve(own, common)) : own };
}

/** Whether the repository has this folder among its linked worktrees, as it has those of release 0.1.0. */
export function hasLinkedWorktree(gitFolder: string, top: string): boolean {
  const folder = join(gitFolder, "worktrees");
  const pointerOf = (name: string): string | undefined =>
    readPlainFile(join(folder, name, "gitdir"), MAX_PATH_BYTES)?.trim();
  return entriesOf(folder).some(({ name }) => pointerOf(name) === join(top, ".git"));
}

/** Those of the repository around the workspace, of its submodules and worktrees, and of any repository inside it. */
export async function allGitFolders(workspace: string, env: Env): Promise<string[]> {
  const top = checkoutAround(workspace);
  const checkouts = new Set([...(top ? [top] : []), ...(await checkoutsUnder(workspace))]);
  // `git status` also runs in every repository that the index points at, wherever that lies.
  for (const checkout of checkouts) {
    const links = await gitlinksOf(gitIn(checkout, env)).catch(() => new Map<string, string>());
    for (const path of links.keys())
      if (existsSync(join(checkout, path, ".git"))) checkouts.add(realPath(join(checkout, path)));
  }
  const folders = new Set([...checkouts].flatMap((checkout) => Object.values(gitFoldersAt(checkout))));
  for (const folder of folders)
    for (const inner of ["modules", "worktrees"].flatMap((name) => gitFoldersUnder(join(folder, name))))
      folders.add(inner);
  return [...folders];
}

async function checkoutsUnder(root: string): Promise<string[]> {
  const found: string[] = [];
  const queue = [root];
  for (const folder of queue) {
    await pace();
    for (const entry of entriesOf(folder)) {
      if (entry.name === ".git") found.push(folder);
      if (entry.isDirectory() && !NOT_SEARCHED.test(entry.name) && queue.length < MAX_FOLDERS)
        queue.push(join(folder, entry.name));
    }
  }
  return found;
}

/** A submodule's name may have slashes in it. */
function gitFoldersUnder(folder: string): string[] {
  const inner = entriesOf(folder).flatMap((entry) => (entry.isDirectory() ? [join(folder, entry.name)] : []));
  return inner.flatMap((path) => (existsSync(join(path, "HEAD")) ? [path] : gitFoldersUnder(path)));
}

// Finds what may have been changed since some time. It goes by ctime, which no program can set, and so also sees the
// files that git ignores and snapshots leave out, such as those in node_modules.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isText } from "../../core/sandbox/needs.ts";
import { entriesOf } from "../files.ts";
import { pace } from "../snapshots/pace.ts";

const MAX_FOUND = 200;
const EXECUTABLE = 0o111;
/** The files of a repository that can make git run a program. */
const GIT_CODE = /\/(config|config\.worktree|commondir|hooks\/[^/]+)$/;
const GIT_DATA = /\/\.git\/(.+\/)?(objects|refs|logs|lfs)$/;

export function hasChanged(path: string, sinceMs: number): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && !stats.isDirectory() && stats.ctimeMs >= sinceMs;
}

/** Shallowest first. Documents and pictures count only if they are executable, or `mentions` has their names. */
export async function changedCode(
  root: string,
  sinceMs: number,
  { mentions, withGit }: { mentions: string; withGit: boolean },
): Promise<string[]> {
  const isCode = (path: string, name: string): boolean => {
    if (path.includes("/.git/")) return withGit && GIT_CODE.test(path);
    return !isText(path) || mentions.includes(name) || (lstatSync(path).mode & EXECUTABLE) !== 0;
  };
  const found: string[] = [];
  const folders = [root];
  for (const folder of folders) {
    await pace();
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (!entry.isDirectory()) {
        if (hasChanged(path, sinceMs) && isCode(path, entry.name)) found.push(path);
      } else if (path !== join(root, ".belay") && !GIT_DATA.test(path)) {
        folders.push(path);
      }
    }
    if (found.length >= MAX_FOUND) break;
  }
  return found;
}

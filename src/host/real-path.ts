import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

/** As on Linux. A longer chain is a cycle, which the kernel will refuse too. */
const MAX_LINKS = 40;

/** Where a write to this absolute path would land, whether or not anything is there yet. */
export function realPath(path: string, links = 0): string {
  // Most of the paths that Belay protects are absent, and an exception costs far more than a look.
  if (existsSync(path)) return realpathSync.native(path);
  if (dirname(path) === path) return path;
  const inFolder = join(realPath(dirname(path), links), basename(path));
  // Writing through a dangling link creates its target.
  return links < MAX_LINKS && isLink(inFolder)
    ? realPath(resolve(dirname(inFolder), readlinkSync(inFolder)), links + 1)
    : inFolder;
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  } catch {
    return false;
  }
}

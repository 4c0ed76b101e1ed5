// A throwaway copy of a workspace, with its dependencies, its build output and its git state.

import {
  constants,
  copyFileSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { chmod, rm } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { hasCode } from "../core/errors.ts";
import { isInstalled } from "../core/originals/names.ts";
import { below } from "../core/paths.ts";
import { entriesOf } from "./files.ts";
import { clearPathIn } from "./snapshots/copy.ts";
import { decodePath, encodePath } from "./snapshots/names.ts";
import { pace } from "./snapshots/pace.ts";
import { topOf } from "./worktrees/clone.ts";

const MAX_COPIED_BYTES = 20 * 2 ** 20;

/**
 * Copies the workspace to a path inside the new folder `holder`, and returns that path. If the workspace is part of a
 * larger repository, the rest of that repository is linked around it.
 */
export async function copyWorkspace(workspace: string, holder: string, leftOut: readonly string[]): Promise<string> {
  const top = topOf(workspace);
  const placeOf = (path: string): string => join(holder, basename(top), path.slice(top.length));
  mkdirSync(dirname(placeOf(workspace)), { recursive: true, mode: 0o700 });
  for (let inner = workspace; inner !== top; inner = dirname(inner)) {
    const neighbours = readdirSync(dirname(inner)).map((name) => join(dirname(inner), name));
    for (const path of neighbours.filter((each) => each !== inner)) symlinkSync(path, placeOf(path));
  }
  await copyEntry({ workspace, copy: placeOf(workspace), leftOut: new Set([...leftOut, holder]) }, "");
  return placeOf(workspace);
}

export function writeInCopy(copy: string, path: string, text: string): void {
  writeFileSync(clearPathIn(copy, path), text);
}

export async function removeCopy(holder: string): Promise<void> {
  try {
    await rm(holder, { recursive: true, force: true });
  } catch {
    // A check may have left a read-only folder behind, as Go's module cache is. An overlay leaves one that is unreadable.
    await openUp(holder);
    await rm(holder, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function openUp(folder: string): Promise<void> {
  // The removal that failed goes on in other folders, so this one may be gone by now.
  await chmod(folder, 0o700).catch(() => {});
  for (const entry of entriesOf(folder)) if (entry.isDirectory()) await openUp(join(folder, entry.name));
}

interface Copying {
  workspace: string;
  copy: string;
  leftOut: ReadonlySet<string>;
}

/** `path` is empty, or begins with `/`. */
async function copyEntry(copying: Copying, path: string): Promise<void> {
  await pace();
  const [source, target] = [encodePath(copying.workspace + path), encodePath(copying.copy + path)];
  // Python trusts its cache if a file's size and second are the same, which a restored file's may be.
  const isStaleCache = path.endsWith("/__pycache__") && !isInstalled(path);
  if (isStaleCache || copying.leftOut.has(copying.workspace + path)) return;
  try {
    const stats = lstatSync(source);
    if (stats.isSymbolicLink())
      symlinkSync(encodePath(linkInCopy(copying, path, decodePath(readlinkSync(source, "buffer")))), target);
    if (stats.isFile()) {
      // Tools replace such files and do not write into them, so a hard link is as good as a copy, and far quicker.
      const isShared = isInstalled(path) || path.includes("/.git/objects/") || stats.size > MAX_COPIED_BYTES;
      if (isShared && !path.includes("/.cache/") && link(source, target)) return;
      copyFileSync(source, target, constants.COPYFILE_FICLONE);
      // Build tools go by these times.
      utimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    }
    if (!stats.isDirectory()) return;
    mkdirSync(target, stats.mode | 0o700);
    for (const name of readdirSync(source, "buffer")) await copyEntry(copying, `${path}/${decodePath(name)}`);
  } catch (error) {
    // What has just gone, or cannot be read, is of no use to a check either.
    if (!hasCode(error, "ENOENT", "EACCES")) throw error;
  }
}

/** A link with the workspace's own path would lead a check out of the copy. */
function linkInCopy({ workspace }: Copying, path: string, target: string): string {
  const isInside = target.startsWith("/") && below(workspace, target) !== null;
  return isInside ? relative(dirname(workspace + path), target) || "." : target;
}

/** False where the file system allows no such link. */
function link(source: string | Buffer, target: string | Buffer): boolean {
  try {
    linkSync(source, target);
    return true;
  } catch {
    return false;
  }
}

/** Where Python finds the project's own packages. An editable install would lead it back to the workspace. */
export function pythonPathsOf(copy: string): string[] {
  const isPackaged = ["pyproject.toml", "setup.py"].some((name) => existsSync(join(copy, name)));
  return isPackaged ? [join(copy, "src"), copy] : [];
}

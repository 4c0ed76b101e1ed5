// Writes earlier versions of files into a copy of the workspace.
import { chmodSync, lstatSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { byPath, type Edit, lineage, parentOf, TOP } from "../../core/edits.ts";
import { encodePath } from "./names.ts";
import { pace } from "./pace.ts";
import type { Trees } from "./trees.ts";

/** A path whose earlier content was not stored stays as it is. */
export async function undoInCopy({ objects }: Trees, edits: readonly Edit[], copy: string): Promise<void> {
  for (const { path, before, after } of [...edits].sort(byPath)) {
    await pace();
    const isUnknown = before.kind === "uncovered" || (before.kind === "file" && before.unsaved);
    if (isUnknown || (before.kind === "folder" && after.kind === "folder")) continue;
    if (before.kind === "absent" && !hasFoldersAbove(copy, path)) continue;
    const file = clearPathIn(copy, path);
    if (before.kind === "folder") mkdirSync(file);
    if (before.kind === "link") symlinkSync(encodePath(before.target), file);
    if (before.kind !== "file") continue;
    await objects.writeTo(before.hash, file);
    chmodSync(file, before.mode);
  }
}

/**
 * Makes way for a new file, and returns its whole path. The job may have put a link in place of a folder above it, or
 * the file may be a hard link, and a write through either would land outside the copy.
 */
export function clearPathIn(copy: string, path: string): string | Buffer {
  for (const folder of foldersAbove(copy, path)) {
    if (isFolder(folder)) continue;
    rmSync(folder, { force: true });
    mkdirSync(folder);
  }
  const file = encodePath(`${copy}/${path}`);
  rmSync(file, { recursive: true, force: true });
  return file;
}

function hasFoldersAbove(copy: string, path: string): boolean {
  return foldersAbove(copy, path).every(isFolder);
}

/** Outermost first. */
function foldersAbove(copy: string, path: string): (string | Buffer)[] {
  const folders = lineage(parentOf(path)).filter((folder) => folder !== TOP);
  return folders.reverse().map((folder) => encodePath(`${copy}/${folder}`));
}

function isFolder(path: string | Buffer): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
}

import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { basename } from "node:path";
import { childOf, TOP } from "../../core/edits.ts";
import { OWNER_ACCESS } from "./journal.ts";
import { encodePath } from "./names.ts";
import { pace } from "./pace.ts";
import { DEPENDENCY_FOLDERS } from "./shadow.ts";
import type { Entry, Trees } from "./trees.ts";

/**
 * Writes an entry to a new path. Dependency folders link to the workspace's. Whatever else the snapshot lacks is left
 * out, so that a build in the copy cannot write into the workspace's output.
 */
export async function copyOut(trees: Trees, entry: Entry, target: string, path = TOP): Promise<void> {
  await pace();
  const file = encodePath(target);
  if (entry.kind === "link") symlinkSync(encodePath(entry.target), file);
  if (entry.kind === "uncovered" && DEPENDENCY_FOLDERS.includes(basename(path)))
    symlinkSync(encodePath(trees.shadow.absolute(path)), file);
  if (entry.kind === "file" && !entry.unsaved) {
    await trees.objects.writeTo(entry.hash, file);
    chmodSync(file, entry.mode);
  }
  if (entry.kind !== "folder") return;
  mkdirSync(file, entry.mode | OWNER_ACCESS);
  for (const [name, child] of await trees.list(entry))
    await copyOut(trees, child, `${target}/${name}`, childOf(path, name));
}

import { basename, join } from "node:path";
import picomatch from "picomatch";
import { childOf } from "../../core/edits.ts";
import { isOnDisk } from "./compare.ts";
import { ifReachable, namesIn, realPathOf, statOf } from "./disk.ts";
import { ifDamaged } from "./objects.ts";
import { pace } from "./pace.ts";
import type { Entry, Trees } from "./trees.ts";

/**
 * The existing parts of a path that the snapshot could not bring back. It compares with the disk, so a file that is
 * newer than the snapshot counts as not covered.
 */
export async function notCovered(trees: Trees, top: Entry, start: string): Promise<string[]> {
  const found: string[] = [];
  const search = async (path: string, entry: Entry): Promise<void> => {
    await pace();
    const absolute = trees.shadow.absolute(path);
    const held = (await isOnDisk(absolute, entry)) && (await isStored(trees, entry));
    const names = entry.kind === "folder" ? ifReachable(() => namesIn(absolute)) : [];
    if (!held || !names || entry.kind === "absent") found.push(path);
    else for (const name of names) await search(childOf(path, name), await trees.child(entry, name));
  };
  if (statOf(trees.shadow.absolute(start))) await search(start, await trees.find(top, start));
  return found.sort();
}

async function isStored({ objects }: Trees, entry: Entry): Promise<boolean> {
  if (entry.kind !== "file") return true;
  // A plain file was hashed as it was stored, and may be too large to read again.
  if (objects.plain.find(entry.hash)) return !entry.unsaved;
  return !entry.unsaved && objects.verify(entry.hash).then(() => true, ifDamaged(false));
}

/**
 * The existing paths that a shell could mean by an absolute path or glob, with every link resolved but a final one.
 * As in a shell, `*` skips names that begin with a dot, and a trailing slash follows a link.
 */
export async function expand(pattern: string): Promise<string[]> {
  let paths = ["/"];
  for (const segment of pattern.split("/").slice(1)) {
    const next: string[][] = [];
    for (const path of paths) next.push(await step(realPathOf(path), segment));
    paths = next.flat();
  }
  return paths;
}

async function step(folder: string, segment: string): Promise<string[]> {
  await pace();
  if (!statOf(folder)?.isDirectory()) return [];
  const literal = join(folder, segment);
  if (!picomatch.scan(segment).isGlob) return statOf(literal) ? [literal] : [];
  if (segment === "**") return descendants(folder);
  // A name such as `[id].tsx` may be meant as it stands.
  const matches = picomatch(segment, { posix: true });
  return contents(folder).filter((path) => path === literal || matches(basename(path)));
}

async function descendants(path: string, found: string[] = []): Promise<string[]> {
  await pace();
  found.push(path);
  if (!statOf(path)?.isDirectory()) return found;
  for (const inner of contents(path)) if (!basename(inner).startsWith(".")) await descendants(inner, found);
  return found;
}

function contents(folder: string): string[] {
  return (ifReachable(() => namesIn(folder)) ?? []).map((name) => join(folder, name));
}

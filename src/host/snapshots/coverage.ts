import { isOnDisk } from "./compare.ts";
import { ifReachable, namesIn } from "./disk.ts";
import { expand } from "./glob.ts";
import { ifDamaged } from "./objects.ts";
import { pace } from "./pace.ts";
import type { Entry, SnapshotId, Trees } from "./trees.ts";

/** One segment at a time, these cannot be expanded. */
const BRACES_ACROSS_FOLDERS = /\{[^}]*\/[^}]*\}/;

/** Compares the disk with the snapshot, so a file that is newer than the snapshot counts as not covered. */
export async function notCovered(trees: Trees, id: SnapshotId, patterns: readonly string[]): Promise<string[]> {
  const top = await trees.open(id);
  const found = new Set<string>();
  const search = async (absolute: string, entry: Entry): Promise<void> => {
    await pace();
    const held = (await isOnDisk(absolute, entry)) && (await isStored(trees, entry));
    const names = entry.kind === "folder" ? ifReachable(() => namesIn(absolute)) : [];
    if (!held || !names || entry.kind === "absent") found.add(absolute);
    else for (const name of names) await search(`${absolute}/${name}`, await trees.child(entry, name));
  };

  for (const pattern of patterns) {
    if (!pattern.startsWith("/") || BRACES_ACROSS_FOLDERS.test(pattern)) {
      found.add(pattern);
      continue;
    }
    for (const absolute of await expand(pattern)) {
      const path = trees.shadow.relative(absolute);
      if (path) await search(absolute, await trees.find(top, path));
      else found.add(absolute);
    }
  }
  return [...found].sort();
}

async function isStored({ objects }: Trees, entry: Entry): Promise<boolean> {
  return entry.kind !== "file" || objects.get(entry.hash).then(() => true, ifDamaged(false));
}

import type { Stats } from "node:fs";
import { childOf, type Edit, lineage, parentOf, TOP } from "../../core/edits.ts";
import { capture } from "./capture.ts";
import { statOf } from "./disk.ts";
import { pace } from "./pace.ts";
import type { Shadow } from "./shadow.ts";
import { changedBefore } from "./stamps.ts";
import type { Entry, SnapshotId, Trees } from "./trees.ts";

/** What one operation of the agent changed. */
export interface Span {
  before: SnapshotId;
  after: SnapshotId;
}

export async function editsOf(trees: Trees, spans: readonly Span[]): Promise<Edit[]> {
  const edits: Edit[][] = [];
  for (const { before, after } of spans)
    edits.push(await trees.diff(await trees.open(before), await trees.open(after)));
  return edits.flat();
}

export async function captureSpan(trees: Trees, base: SnapshotId, startedAtMs: number): Promise<Span> {
  const baseAtMs = trees.takenAtMs(base);
  const after = await capture(trees);
  const [old, current] = [await trees.open(base), await trees.open(after)];
  const earlier = await pathsChangedEarlier(trees, [old, current], { baseAtMs, startedAtMs });
  if (earlier.size === 0) return { before: base, after };
  return { before: await trees.publish(await graft(trees, old, current, earlier)), after };
}

/** The `old` tree with these paths as they are in `current`. */
function graft(trees: Trees, old: Entry, current: Entry, paths: ReadonlySet<string>): Promise<Entry> {
  const above = new Set([...paths].flatMap((path) => lineage(parentOf(path))));
  const visit = async (path: string, from: Entry, to: Entry): Promise<Entry> => {
    if (!paths.has(path) && !above.has(path)) return from;
    // A grafted file needs its folder, even one that is not grafted itself.
    const own = paths.has(path) || from.kind !== "folder" ? to : from;
    if (own.kind !== "folder") return own;
    const listing = new Map(await trees.list(from));
    for (const name of new Set([...listing.keys(), ...(await trees.list(to)).keys()])) {
      listing.set(name, await visit(childOf(path, name), await trees.child(from, name), await trees.child(to, name)));
    }
    return trees.putFolder(own.mode, listing);
  };
  return visit(TOP, old, current);
}

/** Of the paths changed since a base snapshot, those that inode change times show to precede the start of an operation. */
async function pathsChangedEarlier(
  trees: Trees,
  [base, current]: readonly [Entry, Entry],
  { baseAtMs, startedAtMs }: { baseAtMs: number; startedAtMs: number },
): Promise<Set<string>> {
  let hashesInBase: ReadonlySet<string> | undefined;
  const isRecent = (stats: Stats | undefined): boolean => !stats || !changedBefore(stats, startedAtMs);

  const isEarlier = async (edit: Edit): Promise<boolean> => {
    if (crossesCoverage(edit)) return false;
    const inodes = witnesses(trees.shadow, edit);
    if (!inodes[0] || isRecent(inodes[0])) return false;
    if (inodes[0].ctimeMs > baseAtMs) return true;
    // An inode older than the base came here inside a moved folder. If it came from a place that the base does not
    // hold, this may be the only copy, so it must not count as something that the operation created.
    if (edit.before.kind === "absent" && edit.after.kind === "file") {
      hashesInBase ??= await trees.fileHashes(base);
      if (!hashesInBase.has(edit.after.hash)) return true;
    }
    // A move dates both the folder and its new parent.
    return !inodes.some((stats, i) => i > 0 && isRecent(stats) && isRecent(inodes[i - 1]));
  };

  const paths = new Set<string>();
  for (const edit of await trees.diff(base, current)) {
    if (await isEarlier(edit)) paths.add(edit.path);
    await pace();
  }
  return paths;
}

/** A path enters or leaves coverage when a rule changes, which its own change time does not show. */
function crossesCoverage({ before, after }: Edit): boolean {
  const kinds = [before.kind, after.kind];
  return kinds.includes("uncovered") && !kinds.includes("absent");
}

/** The inode that dates the edit, which for a deletion is the nearest surviving folder's, then those above it. */
function witnesses(shadow: Shadow, { path, after }: Edit): (Stats | undefined)[] {
  const inodes = lineage(path).map((above) => statOf(shadow.absolute(above)));
  if (after.kind !== "absent") return inodes;
  const outermostGone = inodes.findLastIndex((stats, i) => i === 0 || !stats?.isDirectory());
  return inodes.slice(outermostGone + 1);
}

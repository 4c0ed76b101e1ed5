import type { Stats } from "node:fs";
import { resolve } from "node:path";
import { childOf, type Edit, lineage, parentOf, TOP } from "../../core/edits.ts";
import { GIT_STATE, valueIn } from "../../core/git-state.ts";
import { statOf } from "./disk.ts";
import { isSettledBefore } from "./git-state/capture.ts";
import { pace } from "./pace.ts";
import type { Shadow } from "./shadow.ts";
import { changedBefore } from "./stamps.ts";
import type { Entry, SnapshotId, Top, Trees } from "./trees.ts";

/** What one operation of the agent changed. */
export interface Span {
  before: SnapshotId;
  after: SnapshotId;
  /** If this is given, a change at any other path may have been a person's. */
  named?: readonly string[] | undefined;
}

/** Which of the changes between two snapshots belong to an operation. */
export interface Ownership {
  startedAtMs: number;
  /** False for a path that the operation cannot have changed. `GIT_STATE` stands for git's state. */
  mayHaveChanged?: ((path: string) => boolean) | undefined;
}

export async function editsOf(trees: Trees, spans: readonly Span[]): Promise<Edit[]> {
  const edits: Edit[][] = [];
  for (const { before, after } of spans)
    edits.push(await trees.diff(await trees.open(before), await trees.open(after)));
  return edits.flat();
}

/** The span from `base` to `after`, with the changes that are somebody else's moved into its `before`. */
export async function spanOf(trees: Trees, base: SnapshotId, after: SnapshotId, ownership: Ownership): Promise<Span> {
  const { startedAtMs, mayHaveChanged = () => true } = ownership;
  const [old, current] = [await trees.open(base), await trees.open(after)];
  const edits = await trees.diff(old, current);
  const times = { baseAtMs: trees.takenAtMs(base), startedAtMs };
  const others = await pathsChangedEarlier(trees, old, edits, times);
  for (const { path } of edits) if (!mayHaveChanged(path)) others.add(path);

  const isOwn = (top: string): boolean =>
    mayHaveChanged(GIT_STATE) && !isSettledBefore(resolve(trees.shadow.workspace, top), startedAtMs);
  const states = Object.entries(current.git ?? {}).map(([top, state]) => {
    const earlier = valueIn(old.git ?? {}, top);
    return [top, earlier && earlier !== state && isOwn(top) ? earlier : state];
  });
  const git = current.git && Object.fromEntries(states);
  const ownsAll =
    others.size === 0 && JSON.stringify(git) === JSON.stringify(old.git) && old.watched === current.watched;
  if (ownsAll) return { before: base, after };
  const { git: _git, watched: _watched, ...files }: Top = await graft(trees, old, current, others);
  return { before: await trees.publish({ ...files, git, watched: current.watched }), after };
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
  base: Entry,
  edits: readonly Edit[],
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
  for (const edit of edits) {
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

import { childOf, type Edit, lineage, parentOf, TOP } from "../../core/edits.ts";
import { pathsChangedEarlier } from "./attribution.ts";
import { capture } from "./capture.ts";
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

import { rmSync } from "node:fs";
import { join } from "node:path";
import { ABSENT } from "../../core/edits.ts";
import { ifReachable, namesIn, statOf } from "./disk.ts";
import { ifDamaged } from "./objects.ts";
import { pace } from "./pace.ts";
import type { Entry, SnapshotId, Trees } from "./trees.ts";

/** Long enough for whoever took a snapshot to have recorded it. */
const GRACE_MS = 60_000;
/** A patch is made outside the lock, so only its age shows that a scratch folder was left by a killed process. */
const SCRATCH_MS = 3_600_000;

/** A damaged snapshot keeps what can still be reached of it, and does not stop the rest. */
export async function prune(trees: Trees, keep: readonly SnapshotId[]): Promise<{ freedBytes: number }> {
  const taken = trees.shadow.file("taken");
  const wanted = new Set(keep);
  const needed = new Set<string>();
  const listed = new Set<string>();
  const mark = async (entry: Entry): Promise<void> => {
    if (entry.kind === "file") needed.add(entry.hash);
    if (entry.kind !== "folder" || listed.has(entry.listing)) return;
    listed.add(entry.listing);
    for (const child of (await trees.list(entry).catch(ifDamaged(new Map()))).values()) await mark(child);
  };

  // Markers go before contents, so that a killed prune leaves no snapshot that exists in part.
  for (const id of namesIn(taken)) {
    if (wanted.has(id) || Date.now() - trees.takenAtMs(id) < GRACE_MS) {
      needed.add(id);
      await mark(await trees.open(id).catch(ifDamaged(ABSENT)));
    } else rmSync(join(taken, id));
    await pace();
  }
  for (const name of ifReachable(() => namesIn(trees.shadow.file("scratch"))) ?? []) {
    const folder = join(trees.shadow.file("scratch"), name);
    if (Date.now() - Number(statOf(folder)?.mtimeMs) > SCRATCH_MS) rmSync(folder, { recursive: true, force: true });
  }
  return { freedBytes: await trees.objects.retain((hash) => needed.has(hash) || listed.has(hash)) };
}

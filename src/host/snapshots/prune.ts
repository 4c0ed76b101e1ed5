import { rmSync } from "node:fs";
import { join } from "node:path";
import { ABSENT } from "../../core/edits.ts";
import type { GitState } from "../../core/git-state.ts";
import { ifReachable, namesIn, statOf } from "./disk.ts";
import { packsBefore } from "./git-state/packs.ts";
import { ifDamaged } from "./objects.ts";
import { pace } from "./pace.ts";
import type { Entry, SnapshotId, Top, Trees } from "./trees.ts";

/** A patch is made outside the lock, so only its age shows that a scratch folder was left by a killed process. */
const SCRATCH_MS = 3_600_000;
/** The most time between a capture's packs and its marker. */
const CAPTURE_MS = 60_000;

/** The snapshots that stay, in all the workspaces that share their contents. */
export interface Keep {
  ids: readonly SnapshotId[];
  /** So do all that were taken since, because whoever took them may not have recorded them yet. */
  sinceMs: number;
}

/** Gives the bytes freed. The caller must have the contents to itself. */
export async function prune(trees: Trees, keep: Keep): Promise<number> {
  const { objects, shadow } = trees;
  for (const name of ifReachable(() => namesIn(shadow.file("scratch"))) ?? []) {
    const folder = join(shadow.file("scratch"), name);
    if (Date.now() - Number(statOf(folder)?.mtimeMs) > SCRATCH_MS) rmSync(folder, { recursive: true, force: true });
  }
  const { markers, blobs, files } = await findGarbage(trees, keep);
  const usedBytes = objects.blobs.usedBytes;
  // Top entries go first, so that a killed prune leaves no snapshot that exists in part.
  await objects.blobs.remove(markers.map(({ id }) => id));
  await objects.blobs.remove(blobs.map(({ hash }) => hash));
  for (const { file } of files) objects.plain.remove(file);
  for (const { file } of markers) rmSync(file);
  return usedBytes - objects.blobs.usedBytes + totalBytes(files);
}

/** How much room under the ceiling a prune would make. */
export async function roomAfter(trees: Trees, keep: Keep): Promise<number> {
  const { blobs, files } = await findGarbage(trees, keep);
  return totalBytes(blobs) + totalBytes(files.filter(({ isCopy }) => isCopy));
}

interface Garbage {
  markers: { id: SnapshotId; file: string }[];
  blobs: { hash: string; bytes: number }[];
  files: { file: string; bytes: number; isCopy: boolean }[];
}

async function findGarbage(trees: Trees, { ids, sinceMs }: Keep): Promise<Garbage> {
  const { objects } = trees;
  const taken = join(objects.folder, "taken");
  const all = namesIn(taken).map((name) => ({ id: name.slice(0, name.indexOf("-")), file: join(taken, name) }));
  const kept = new Set(ids);
  const times = new Map<string, number>();
  for (const { id, file } of all) {
    times.set(file, statOf(file)?.mtimeMs ?? 0);
    if (Number(times.get(file)) > sinceMs) kept.add(id);
    await pace();
  }
  const garbage: Garbage = { markers: all.filter(({ id }) => !kept.has(id)), blobs: [], files: [] };
  if (garbage.markers.length === 0) return garbage;

  const needed = await contentsOf(trees, kept);
  for await (const blob of objects.blobs.list()) if (!needed.has(blob.hash)) garbage.blobs.push(blob);
  // A pack is needed only by the snapshots that were taken before it, or together with it.
  const oldestMs = all.reduce((ms, { id, file }) => (kept.has(id) ? Math.min(ms, times.get(file) ?? 0) : ms), sinceMs);
  const packs = packsBefore(objects.folder, oldestMs - CAPTURE_MS).map((pack) => ({ ...pack, isCopy: false }));
  garbage.files = [...objects.plain.list().filter(({ hash }) => !needed.has(hash)), ...packs];
  return garbage;
}

/** A damaged snapshot keeps what can still be reached of it, and does not stop the rest. */
async function contentsOf(trees: Trees, ids: Iterable<SnapshotId>): Promise<Set<string>> {
  const needed = new Set<string>();
  const listed = new Set<string>();
  const mark = async (entry: Entry): Promise<void> => {
    if (entry.kind === "file") needed.add(entry.hash);
    if (entry.kind !== "folder" || listed.has(entry.listing)) return;
    listed.add(entry.listing);
    needed.add(entry.listing);
    for (const child of (await trees.list(entry).catch(ifDamaged(new Map()))).values()) await mark(child);
  };
  for (const id of ids) {
    needed.add(id);
    const top: Top = await trees.open(id).catch(ifDamaged(ABSENT));
    await mark(top);
    if (top.watched) needed.add(top.watched);
    for (const hash of Object.values(top.git ?? {})) {
      if (needed.has(hash)) continue;
      needed.add(hash);
      const { files, marks } = await trees.objects
        .getJson<GitState>(hash)
        .catch(ifDamaged({ files: {}, marks: undefined }));
      if (marks) needed.add(marks);
      for (const value of Object.values<string>(files)) needed.add(value.slice(value.indexOf(" ") + 1));
    }
    await pace();
  }
  return needed;
}

function totalBytes(items: readonly { bytes: number }[]): number {
  return items.reduce((sum, { bytes }) => sum + bytes, 0);
}

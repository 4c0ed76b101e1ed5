// Makes sure, just before a call, that a snapshot holds what the call is about to destroy.
import { basename, relative } from "node:path";
import { type Fate, isWithin, parentOf, TOP } from "../../core/edits.ts";
import type { Target } from "../../core/risk/footprint.ts";
import { isInRebuildable, isRebuildable } from "../rebuildable.ts";
import { capture } from "./capture.ts";
import { isOnDisk } from "./compare.ts";
import { notCovered } from "./coverage.ts";
import { ifReachable, namesIn, statOf } from "./disk.ts";
import { overwrittenBy } from "./overwritten.ts";
import { pace } from "./pace.ts";
import { repositoryAround } from "./repository.ts";
import { MAX_BLOB_BYTES } from "./save-file.ts";
import { isReserved, type Shadow } from "./shadow.ts";
import type { Endangered } from "./targets.ts";
import type { SnapshotId, Trees } from "./trees.ts";

export interface CaptureRequest {
  like?: SnapshotId | undefined;
  created?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
  delayMs?: number;
}

export interface Saved {
  id: SnapshotId;
  /** What the call would destroy for good, among the targets that must be saved. */
  lost: string[];
}

/** Whether the snapshot has these files as they are now. That spares most edits a capture before them. */
export async function holds(trees: Trees, id: SnapshotId, endangered: readonly Endangered[]): Promise<boolean> {
  const top = await trees.open(id);
  const isCurrent = async (path: string): Promise<boolean> =>
    isOnDisk(trees.shadow.absolute(path), await trees.find(top, path));
  for (const { path } of endangered) {
    const entry = await trees.find(top, path);
    if (entry.kind === "folder" || (entry.kind === "file" && (entry.unsaved || !trees.objects.blobs.has(entry.hash))))
      return false;
    if (!(await isCurrent(path)) || !(await isCurrent(parentOf(path)))) return false;
  }
  return true;
}

/** Captures the workspace, and with it whatever is endangered and would otherwise be left out. */
export async function save(
  trees: Trees,
  base: SnapshotId,
  named: readonly Endangered[],
  targets: readonly Target[],
): Promise<Saved> {
  const byGit = await overwrittenBy(trees.shadow, targets);
  const endangered = [...named, ...byGit.endangered];
  const rewinds = [...targets.filter(({ access }) => access === "rewind"), ...byGit.rewinds];
  const watched = await trees.watchedIn([base]);
  let id = await capture(trees, { watched });
  let gaps = await gapsOf(trees, id, endangered);
  const top = await trees.open(id);
  const unseen: string[] = [];
  for (const { path, target } of endangered) {
    // A new file in an ignored folder is watched so that a rollback removes it, and a moved file so that it moves back.
    const isNew = !statOf(trees.shadow.absolute(path));
    const isMovedThere = target.landing?.isMove && gaps.some((gap) => gap.target.access === "move");
    if (isMovedThere || (isNew && (await trees.find(top, path)).kind === "uncovered")) unseen.push(path);
  }
  const fates = await fatesOf(trees, gaps);
  if (fates.size + unseen.length > 0) {
    id = await capture(trees, { watched: new Set([...watched, ...fates.keys(), ...unseen]), fates });
    gaps = await gapsOf(trees, id, gaps);
  }
  const uncaptured = rewinds.filter(({ path, mustBeSaved }) => {
    const { repository } = repositoryAround(path);
    return (
      mustBeSaved &&
      repository &&
      !Object.hasOwn(top.git ?? {}, relative(trees.shadow.workspace, repository.top) || TOP)
    );
  });
  return { id, lost: lostAmong([...gaps, ...byGit.outside], uncaptured, trees.shadow) };
}

/**
 * Captures like the snapshot `like`. It also begins to watch any of the `created` paths that it would leave out, so that
 * a rollback removes a new file even from an ignored folder.
 */
export async function captureLike(trees: Trees, { like, created = [], signal }: CaptureRequest): Promise<SnapshotId> {
  const watched = await trees.watchedIn(like ? [like] : []);
  const id = await capture(trees, { watched, signal });
  const top = await trees.open(id);
  const unseen: string[] = [];
  for (const path of created)
    if (!watched.has(path) && (await trees.find(top, path)).kind === "uncovered") unseen.push(path);
  return unseen.length > 0 ? capture(trees, { watched: new Set([...watched, ...unseen]), signal }) : id;
}

/** What would be lost where there is no snapshot at all. */
export function lostWithoutSnapshots(
  shadow: Shadow,
  endangered: readonly Endangered[],
  rewinds: readonly Target[],
): string[] {
  const existing = endangered.filter((each) => statOf(shadow.absolute(each.path)) && !isExpendable(shadow, each));
  return lostAmong(existing, rewinds, shadow);
}

function lostAmong(
  gaps: readonly Pick<Endangered, "path" | "target">[],
  rewinds: readonly Target[],
  shadow: Shadow,
): string[] {
  const files = gaps
    .filter(({ target }) => target.mustBeSaved)
    .map(({ path }) => (path === TOP ? "the workspace" : path));
  const folders = rewinds.filter(({ mustBeSaved }) => mustBeSaved).map(({ path }) => shadow.relative(path));
  return [...new Set([...files, ...folders.map((path) => (path === TOP ? "git's state" : `git's state in ${path}`))])];
}

/** The existing parts of what is endangered that the snapshot could not bring back. */
async function gapsOf(trees: Trees, id: SnapshotId, endangered: readonly Endangered[]): Promise<Endangered[]> {
  const top = await trees.open(id);
  const gaps: Endangered[] = [];
  for (const each of endangered.filter((one) => !isExpendable(trees.shadow, one))) {
    const isFolder = statOf(trees.shadow.absolute(each.path))?.isDirectory() ?? false;
    for (const path of await notCovered(trees, top, each.path)) {
      const gap = { ...each, path };
      // Git leaves ignored files alone when it discards the changes in a folder. `overwrittenBy` finds the exceptions.
      const isSpared = each.target.access === "revert" && isFolder && (await isIgnored(trees, id, path));
      if (!isSpared && !isExpendable(trees.shadow, gap)) gaps.push(gap);
    }
  }
  return gaps;
}

async function isIgnored(trees: Trees, id: SnapshotId, path: string): Promise<boolean> {
  const entry = await trees.find(await trees.open(id), path);
  return (entry.kind === "uncovered" ? entry.reason : entry.kind === "file" && entry.unsaved) === "ignored";
}

/** Whether the call leaves the path alone after all, or destroys nothing there that a build would not make again. */
function isExpendable(shadow: Shadow, { path, target }: Endangered): boolean {
  const { access, reachesRepositories } = target;
  const stats = statOf(shadow.absolute(path));
  if (path === ".belay" && access === "scrub") return !holdsKeptFiles(shadow.absolute(path));
  if (path !== TOP && isReserved(basename(path))) {
    // A command that deletes the workspace's own `.git` or `.belay` was stopped earlier.
    return parentOf(path) === TOP || !(access === "delete" || access === "move" || reachesRepositories);
  }
  if (stats?.isFIFO() || stats?.isSocket() || isWithin(path, shadow.excluded)) return true;
  // An edit of one installed file is saved all the same, since that is cheap.
  const isEdit = (access === "write" || access === "revert") && !stats?.isDirectory();
  return !isEdit && isInRebuildable(shadow.workspace, path);
}

/** Most of `.belay` can be written again from the store, but not what a rollback or `belay gc` has put aside there. */
function holdsKeptFiles(folder: string): boolean {
  const jobs = ifReachable(() => namesIn(`${folder}/jobs`)) ?? [];
  return jobs.some((job) => ["kept", "files"].some((name) => statOf(`${folder}/jobs/${job}/${name}`)));
}

/** Leaves out what cannot be saved, so that it does not fill the ceiling in vain. */
async function fatesOf({ shadow }: Trees, gaps: readonly Endangered[]): Promise<Map<string, Fate>> {
  const fates = new Map<string, Fate>();
  let leftBytes = shadow.maxBytes;
  for (const { path, fate } of gaps) {
    if (isReserved(basename(path))) continue;
    const bytes = await bytesToCopy(shadow.absolute(path), fate, leftBytes);
    if (bytes > leftBytes && statOf(shadow.absolute(path))?.isDirectory()) continue;
    if (bytes <= leftBytes) leftBytes -= bytes;
    if (fates.get(path) !== "overwritten") fates.set(path, fate);
  }
  return fates;
}

/** Stops counting once it is past `maxBytes`. A large file that is not overwritten can be saved as a hard link. */
async function bytesToCopy(absolute: string, fate: Fate, maxBytes: number): Promise<number> {
  await pace();
  const stats = statOf(absolute);
  if (stats?.isFile()) return fate !== "overwritten" && stats.size > MAX_BLOB_BYTES ? 0 : stats.size;
  if (!stats?.isDirectory() || isRebuildable(absolute)) return 0;
  let bytes = 0;
  for (const name of ifReachable(() => namesIn(absolute)) ?? []) {
    if (bytes <= maxBytes) bytes += await bytesToCopy(`${absolute}/${name}`, fate, maxBytes - bytes);
  }
  return bytes;
}

import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import {
  ABSENT,
  childOf,
  type Edit,
  parentOf,
  sameVersion,
  TOP,
  type Uncovered,
  type Version,
} from "../../core/edits.ts";
import { BelayError } from "../../core/errors.ts";
import { PRIVATE_FILE } from "../files.ts";
import { statOf } from "./disk.ts";
import type { Objects } from "./objects.ts";
import type { Shadow } from "./shadow.ts";

/** The hash of the workspace's own entry. */
export type SnapshotId = string;

export type Entry = Exclude<Version, { kind: "folder" }> | FolderEntry;

interface FolderEntry {
  kind: "folder";
  mode: number;
  /** The hash of the folder's entries. */
  listing: string;
  /** Nothing beneath it is uncovered or unsaved. */
  whole: boolean;
  /** The size of the files beneath it for which there was no room. */
  overflow?: number;
}

/** The hash of each repository's state, by the way from the workspace to its top. */
export type GitStates = Record<string, string>;

/** The workspace's own entry. A snapshot of release 0.1.0 has neither of the other two. */
export type Top = Entry & {
  git?: GitStates | undefined;
  /** The hash of a list of paths that are captured even if they are ignored or large, because a call has named them. */
  watched?: string | undefined;
};

type Listing = ReadonlyMap<string, Entry>;

/**
 * Snapshots, as hash trees of entries. Git's own trees would not do: they cannot hold full modes, empty folders
 * or the fact that something was left out.
 */
export class Trees {
  readonly shadow: Shadow;
  readonly objects: Objects;
  readonly #listings = new Map<string, Listing>();
  /** Set by a capture. See `Snapshots.shortfallBytes`. */
  shortfallBytes: number | undefined;

  constructor(shadow: Shadow, objects: Objects) {
    this.shadow = shadow;
    this.objects = objects;
  }

  /** A snapshot exists from the moment that its top entry is stored, which is after all of its contents. */
  async publish(top: Top): Promise<SnapshotId> {
    const id = await this.objects.putJson(top);
    await this.objects.flush();
    writeFileSync(this.markerOf(id), "\n", { mode: PRIVATE_FILE });
    return id;
  }

  /** The file whose time says when this workspace last had that snapshot taken. */
  markerOf(id: SnapshotId): string {
    return join(this.objects.folder, "taken", `${id}-${basename(this.shadow.dir)}`);
  }

  /** By the clock that dates files. It is 0 if a power cut has lost the marker. */
  takenAtMs(id: SnapshotId): number {
    return statOf(this.markerOf(id))?.mtimeMs ?? 0;
  }

  async open(id: SnapshotId): Promise<Top> {
    if (this.objects.blobs.has(id)) return this.objects.getJson(id);
    throw new BelayError("snapshot_damaged", `Snapshot ${id} was never finished, or was pruned; use another snapshot.`);
  }

  async watchedIn(ids: readonly SnapshotId[]): Promise<Set<string>> {
    const lists = new Set<string | undefined>();
    for (const id of ids) lists.add((await this.open(id)).watched);
    const watched = new Set<string>();
    for (const list of lists)
      for (const path of list ? await this.objects.getJson<string[]>(list) : []) watched.add(path);
    return watched;
  }

  async putFolder(mode: number, listing: Listing): Promise<Entry> {
    const rows = [...listing].filter(([, { kind }]) => kind !== "absent").sort(([a], [b]) => (a < b ? -1 : 1));
    const whole = rows.every(([, entry]) => isWhole(entry));
    const folder: FolderEntry = { kind: "folder", mode, listing: await this.objects.putJson(rows), whole };
    const overflow = rows.reduce((sum, [, entry]) => sum + overflowOf(entry), 0);
    return overflow > 0 ? { ...folder, overflow } : folder;
  }

  async list(entry: Entry): Promise<Listing> {
    if (entry.kind !== "folder") return new Map();
    const known = this.#listings.get(entry.listing);
    const listing = known ?? new Map(await this.objects.getJson<[string, Entry][]>(entry.listing));
    this.#listings.set(entry.listing, listing);
    return listing;
  }

  /** Everything beneath an uncovered folder is uncovered too. */
  async child(entry: Entry, name: string): Promise<Entry> {
    return entry.kind === "uncovered" ? entry : ((await this.list(entry)).get(name) ?? ABSENT);
  }

  async find(top: Entry, path: string): Promise<Entry> {
    return path === TOP ? top : this.child(await this.find(top, parentOf(path)), basename(path));
  }

  async diff(before: Entry, after: Entry, path = TOP, edits: Edit[] = []): Promise<Edit[]> {
    if (!sameVersion(before, after)) edits.push({ path, before: versionOf(before), after: versionOf(after) });
    if (listingOf(before) === listingOf(after)) return edits;
    for (const name of new Set([...(await this.list(before)).keys(), ...(await this.list(after)).keys()])) {
      await this.diff(await this.child(before, name), await this.child(after, name), childOf(path, name), edits);
    }
    return edits;
  }

  async fileHashes(entry: Entry, found = new Set<string>()): Promise<Set<string>> {
    if (entry.kind === "file") found.add(entry.hash);
    for (const child of (await this.list(entry)).values()) await this.fileHashes(child, found);
    return found;
  }

  async uncovered(entry: Entry, path = TOP, found: Uncovered[] = []): Promise<Uncovered[]> {
    if (entry.kind === "uncovered") found.push({ path, reason: entry.reason });
    if (entry.kind === "file" && entry.unsaved) found.push({ path, reason: entry.unsaved });
    if (isWhole(entry)) return found;
    for (const [name, child] of await this.list(entry)) await this.uncovered(child, childOf(path, name), found);
    return found;
  }
}

export function versionOf(entry: Entry): Version {
  return entry.kind === "folder" ? { kind: "folder", mode: entry.mode } : entry;
}

function listingOf(entry: Entry): string | undefined {
  return entry.kind === "folder" ? entry.listing : undefined;
}

export function overflowOf(entry: Entry): number {
  if (entry.kind === "folder") return entry.overflow ?? 0;
  return entry.kind === "file" && entry.unsaved === "no_room" ? entry.size : 0;
}

function isWhole(entry: Entry): boolean {
  if (entry.kind === "file") return entry.unsaved === undefined;
  return entry.kind === "folder" ? entry.whole : entry.kind !== "uncovered";
}

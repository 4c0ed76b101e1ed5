import type { Stats } from "node:fs";
import type { Fate, UncoveredReason } from "../../core/edits.ts";
import { readRegularFile } from "./disk.ts";
import { hashOf, hashOfFile } from "./hash.ts";
import type { Objects } from "./objects.ts";

/** A larger file is stored as a plain file, which needs no memory and may be a link. */
export const MAX_BLOB_BYTES = 4 * 2 ** 20;
const SMALL_BYTES = 2 ** 20;

interface SavedFile {
  hash: string;
  size: number;
  unsaved?: UncoveredReason;
}

interface Need {
  /** What a call is about to do to the file. */
  fate?: Fate | undefined;
  /** Why the content is not worth storing, unless a call is about to destroy it. */
  skip?: UncoveredReason | undefined;
}

/**
 * How much may be in use after a file of this size is stored. Large files leave room for small ones, and both leave
 * room for what a call is about to destroy.
 */
export function limitFor(maxBytes: number, size: number, fate?: Fate): number {
  if (fate) return maxBytes;
  return maxBytes * (size > SMALL_BYTES ? 0.8 : 0.9);
}

/** Stores a file's content if it is wanted and fits. Undefined if the path is no longer a regular file. */
export async function saveFile(
  objects: Objects,
  absolute: string,
  stats: Pick<Stats, "size" | "nlink">,
  maxBytes: number,
  { fate, skip }: Need,
): Promise<SavedFile | undefined> {
  const isLarge = stats.size > MAX_BLOB_BYTES;
  const content = isLarge ? undefined : readRegularFile(absolute);
  const seen = content ? { hash: await hashOf(content), size: content.length } : await hashOfFile(absolute);
  if (!seen) return undefined;
  const fits = objects.fits(seen.size, limitFor(maxBytes, seen.size, fate));
  const isWanted = fate !== undefined || skip === undefined;
  if (content && fits && isWanted) {
    await objects.blobs.add(seen.hash, content);
    return seen;
  }

  const { plain } = objects;
  if (objects.blobs.has(seen.hash) || plain.hasOwn(seen.hash)) return seen;
  if (!isWanted) return { ...seen, unsaved: skip };
  const reflinked = isLarge && (fate || fits) ? await plain.reflink(absolute) : undefined;
  if (reflinked) return reflinked;
  // A hard link is as good as a copy only once the original has gone.
  const willBeGone = fate === "deleted" && stats.nlink === 1;
  if (willBeGone && plain.link(absolute, seen.hash)) return seen;
  if (fits) return plain.copy(absolute);
  const staysWhole = fate === "moved" || fate === "deleted";
  return staysWhole && plain.link(absolute, seen.hash) ? seen : { ...seen, unsaved: "no_room" };
}

// Contents are named as git names a blob, so that git can make patches of them.
import { createHash } from "node:crypto";
import { closeSync, fstatSync, readSync } from "node:fs";
import { openUnfollowed } from "./disk.ts";
import { pace } from "./pace.ts";

/** More than this is handled in pieces, so that hooks are answered meanwhile. */
export const PIECE_BYTES = 256 * 1024;

export function headerOf(size: number): Buffer {
  return Buffer.from(`blob ${size}\0`);
}

export async function hashOf(content: Buffer): Promise<string> {
  const hash = createHash("sha1").update(headerOf(content.length));
  for (let at = 0; at < content.length; at += PIECE_BYTES) {
    hash.update(content.subarray(at, at + PIECE_BYTES));
    await pace();
  }
  return hash.digest("hex");
}

/** Undefined for anything but a regular file. */
export async function hashOfFile(path: string): Promise<{ hash: string; size: number } | undefined> {
  const descriptor = openUnfollowed(path);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) return undefined;
    const hash = createHash("sha1").update(headerOf(stats.size));
    const piece = Buffer.allocUnsafe(Math.min(stats.size, PIECE_BYTES));
    for (let at = 0; at < stats.size; at += PIECE_BYTES) {
      hash.update(piece.subarray(0, readSync(descriptor, piece, 0, piece.length, at)));
      await pace();
    }
    return { hash: hash.digest("hex"), size: stats.size };
  } finally {
    closeSync(descriptor);
  }
}

import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { deflate, deflateSync, inflate, inflateSync } from "node:zlib";
import { BelayError, hasCode } from "../../core/errors.ts";
import { makePrivateFolder } from "../files.ts";
import { ifReachable, namesIn, readText, statOf, writeAtomically } from "./disk.ts";
import { pace } from "./pace.ts";
import type { Shadow } from "./shadow.ts";

/** More than this is hashed in pieces and compressed off the main thread. */
const PIECE_BYTES = 256 * 1024;
const BLOCK_BYTES = 4096;
const FAST = { level: 1 };

export async function hashOf(content: Buffer): Promise<string> {
  const hash = createHash("sha1").update(headerOf(content));
  for (let at = 0; at < content.length; at += PIECE_BYTES) {
    hash.update(content.subarray(at, at + PIECE_BYTES));
    await pace();
  }
  return hash.digest("hex");
}

/** Stores a small blob in a folder of objects that is the caller's own, and gives its hash. */
export async function writeBlob(folder: string, content: Buffer): Promise<string> {
  const hash = await hashOf(content);
  const file = fileOf(folder, hash);
  makePrivateFolder(dirname(file));
  writeAtomically(file, deflateSync(Buffer.concat([headerOf(content), content]), FAST));
  return hash;
}

/** Whether a blob is stored and still has its hash. It changes nothing, so it needs no lock. */
export async function isSound(shadow: Shadow, hash: string): Promise<boolean> {
  const packed = ifReachable(() => readFileSync(fileOf(shadow.file("objects"), hash)));
  return (await contentOf(packed, hash)) !== undefined;
}

/** For `catch`: gives the fallback for a damaged snapshot, and lets other faults through. */
export function ifDamaged<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (hasCode(error, "snapshot_damaged")) return fallback;
    throw error;
  };
}

/** The shadow's contents, stored as git's loose blobs, for the length of one locked operation. */
export class Objects {
  readonly #shadow: Shadow;
  readonly #folder: string;
  readonly #maxBytes: number;
  readonly #uncommitted = new Map<string, number>();
  #usedBytes: number | undefined;

  constructor(shadow: Shadow, maxBytes: number) {
    this.#shadow = shadow;
    this.#folder = shadow.file("objects");
    this.#maxBytes = maxBytes;
  }

  async put(content: Buffer): Promise<string> {
    const hash = await hashOf(content);
    const file = this.#fileOf(hash);
    if (existsSync(file)) return hash;
    const blob = Buffer.concat([headerOf(content), content]);
    const packed = blob.length > PIECE_BYTES ? await promisify(deflate)(blob, FAST) : deflateSync(blob, FAST);
    await this.#reserve(file, onDisk(packed.length));
    makePrivateFolder(dirname(file));
    writeAtomically(file, packed);
    return hash;
  }

  /** Gives the content only if it still has its hash. */
  async get(hash: string): Promise<Buffer> {
    const file = this.#fileOf(hash);
    const packed = ifReachable(() => readFileSync(file));
    const content = await contentOf(packed, hash);
    if (content) return content;
    // Without the bad copy and the cache that vouches for it, the next capture stores the workspace's copy afresh.
    rmSync(file, { force: true });
    rmSync(this.#shadow.file("cache"), { recursive: true, force: true });
    const problem = `A snapshot's stored file ${file} is ${packed ? "damaged" : "missing"}`;
    throw new BelayError("snapshot_damaged", `${problem}; use another snapshot, or restore the files by hand.`);
  }

  /** Keeps what was put so far, whatever happens next. */
  commit(): void {
    this.#uncommitted.clear();
  }

  /** Discards what was not committed, so that a failed capture does not use up the ceiling. */
  async close(): Promise<void> {
    if (this.#usedBytes === undefined) return;
    for (const [file, bytes] of this.#uncommitted) {
      rmSync(file, { force: true });
      this.#usedBytes -= bytes;
      await pace();
    }
    writeAtomically(this.#shadow.file("usage"), String(this.#usedBytes));
  }

  /** Deletes everything that is not needed, and gives the bytes freed. */
  async retain(isNeeded: (hash: string) => boolean): Promise<number> {
    rmSync(this.#shadow.file("usage"), { force: true });
    let [keptBytes, freedBytes] = [0, 0];
    for await (const { file, hash, bytes } of this.#stored()) {
      if (isNeeded(hash)) keptBytes += bytes;
      else {
        rmSync(file);
        freedBytes += bytes;
      }
    }
    this.#usedBytes = keptBytes;
    return freedBytes;
  }

  async #reserve(file: string, bytes: number): Promise<void> {
    this.#usedBytes ??= await this.#takeUsage();
    if (this.#usedBytes + bytes > this.#maxBytes) {
      const problem = `Snapshots of ${this.#shadow.workspace} would pass their ceiling of ${this.#maxBytes} bytes`;
      throw new BelayError(
        "snapshot_full",
        `${problem}; run \`belay gc\`, ignore large folders, or raise the ceiling.`,
      );
    }
    this.#usedBytes += bytes;
    this.#uncommitted.set(file, bytes);
  }

  /** The record is absent while objects are being written, so after a kill they are counted again. */
  async #takeUsage(): Promise<number> {
    const recorded = Number(readText(this.#shadow.file("usage")));
    rmSync(this.#shadow.file("usage"), { force: true });
    if (recorded > 0) return recorded;
    let total = 0;
    for await (const { bytes } of this.#stored()) total += bytes;
    return total;
  }

  async *#stored(): AsyncGenerator<{ file: string; hash: string; bytes: number }> {
    for (const prefix of namesIn(this.#folder)) {
      for (const rest of ifReachable(() => namesIn(`${this.#folder}/${prefix}`)) ?? []) {
        const file = this.#fileOf(prefix + rest);
        yield { file, hash: prefix + rest, bytes: onDisk(statOf(file)?.size ?? 0) };
        await pace();
      }
    }
  }

  #fileOf(hash: string): string {
    return fileOf(this.#folder, hash);
  }
}

function fileOf(folder: string, hash: string): string {
  return `${folder}/${hash.slice(0, 2)}/${hash.slice(2)}`;
}

async function contentOf(packed: Buffer | undefined, hash: string): Promise<Buffer | undefined> {
  const content = packed && (await unpack(packed).catch(() => undefined));
  return content && (await hashOf(content)) === hash ? content : undefined;
}

function headerOf(content: Buffer): Buffer {
  return Buffer.from(`blob ${content.length}\0`);
}

async function unpack(packed: Buffer): Promise<Buffer> {
  const blob = packed.length > PIECE_BYTES ? await promisify(inflate)(packed) : inflateSync(packed);
  return blob.subarray(blob.indexOf(0) + 1);
}

function onDisk(bytes: number): number {
  return Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;
}

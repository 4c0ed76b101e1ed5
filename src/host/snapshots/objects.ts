import { constants, readFileSync, rmSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { BelayError, hasCode } from "../../core/errors.ts";
import { PRIVATE_FILE } from "../files.ts";
import { Blobs } from "./blobs.ts";
import { hashOf, hashOfFile } from "./hash.ts";
import { PlainFiles } from "./plain-files.ts";
import type { Shadow } from "./shadow.ts";

/** For `catch`: gives the fallback for a damaged snapshot, and lets other faults through. */
export function ifDamaged<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (hasCode(error, "snapshot_damaged")) return fallback;
    throw error;
  };
}

/** The contents that all of a project's snapshots share, by hash, for the length of one locked operation. */
export class Objects {
  readonly #shadow: Shadow;
  readonly folder: string;
  readonly blobs: Blobs;
  readonly plain: PlainFiles;

  constructor(shadow: Shadow, folder: string) {
    this.#shadow = shadow;
    this.folder = folder;
    this.blobs = new Blobs(join(folder, "blobs.db"));
    this.plain = new PlainFiles(folder);
  }

  /** What counts towards the ceiling. */
  get usedBytes(): number {
    return this.blobs.usedBytes + this.plain.usedBytes;
  }

  fits(bytes: number, maxBytes: number): boolean {
    return this.blobs.isWithin(maxBytes - this.plain.usedBytes - bytes);
  }

  has(hash: string): boolean {
    return this.blobs.has(hash) || this.plain.find(hash) !== undefined;
  }

  /** For Belay's own small records, which are stored even past the ceiling. */
  async put(content: Buffer): Promise<string> {
    const hash = await hashOf(content);
    await this.blobs.add(hash, content);
    return hash;
  }

  putJson(value: unknown): Promise<string> {
    return this.put(Buffer.from(JSON.stringify(value)));
  }

  /** Gives the content only if it still has its hash. */
  async get(hash: string): Promise<Buffer> {
    const blob = await this.blobs.get(hash);
    if (blob) return blob;
    return readFileSync(await this.#soundFile(hash));
  }

  async getJson<T>(hash: string): Promise<T> {
    return JSON.parse((await this.get(hash)).toString());
  }

  /** Like `get`, without holding a large content in memory. */
  async verify(hash: string): Promise<void> {
    if (!(await this.blobs.get(hash))) await this.#soundFile(hash);
  }

  /** Creates a file with the content. */
  async writeTo(hash: string, file: string | Buffer): Promise<void> {
    const blob = await this.blobs.get(hash);
    if (blob) writeFileSync(file, blob, { flag: "wx", mode: PRIVATE_FILE });
    else await copyFile(await this.#soundFile(hash), file, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  }

  /** What was put is on disk when this returns. */
  async flush(): Promise<void> {
    await this.plain.flush();
    this.blobs.flush();
  }

  async #soundFile(hash: string): Promise<string> {
    const file = this.plain.find(hash)?.file;
    if (file && (await hashOfFile(file))?.hash === hash) return file;
    const problem = `A snapshot's content ${hash} in ${this.folder} is ${this.has(hash) ? "damaged" : "missing"}`;
    // Without the bad copy and the cache that vouches for it, the next capture stores the workspace's copy afresh.
    if (file) this.plain.remove(file);
    await this.blobs.remove([hash]);
    rmSync(this.#shadow.file("cache"), { recursive: true, force: true });
    throw new BelayError("snapshot_damaged", `${problem}; use another snapshot, or restore the files by hand.`);
  }
}

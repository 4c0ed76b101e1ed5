import { randomUUID } from "node:crypto";
import { chmodSync, constants, linkSync, renameSync, rmSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { makePrivateFolder, PRIVATE_FILE } from "../files.ts";
import { ifReachable, namesIn, statOf, syncToDisk } from "./disk.ts";
import { hashOfFile } from "./hash.ts";
import { encodePath } from "./names.ts";

/** Only `copies` take bytes of their own. A hard link changes with its original, for as long as that exists. */
const FOLDERS = ["copies", "reflinks", "links"] as const;
type Folder = (typeof FOLDERS)[number];

/** Large contents, each in a file that is named by its hash. */
export class PlainFiles {
  readonly #top: string;
  readonly #unsynced = new Set<string>();
  #usedBytes: number | undefined;

  constructor(top: string) {
    this.#top = top;
  }

  get usedBytes(): number {
    this.#usedBytes ??= this.list(["copies"]).reduce((sum, { bytes }) => sum + bytes, 0);
    return this.#usedBytes;
  }

  find(hash: string): { file: string; isLink: boolean } | undefined {
    const folder = FOLDERS.find((each) => statOf(join(this.#top, each, hash)));
    return folder && { file: join(this.#top, folder, hash), isLink: folder === "links" };
  }

  /** False for a hard link whose original still exists. */
  hasOwn(hash: string): boolean {
    const found = this.find(hash);
    return found !== undefined && (!found.isLink || statOf(found.file)?.nlink === 1);
  }

  /** Gives the hash and size of what was copied, since the original may have changed meanwhile. */
  copy(original: string): Promise<{ hash: string; size: number } | undefined> {
    return this.#copyTo("copies", original, 0);
  }

  /** Undefined on a file system that has no reflinks. */
  reflink(original: string): Promise<{ hash: string; size: number } | undefined> {
    return this.#copyTo("reflinks", original, constants.COPYFILE_FICLONE_FORCE).catch(() => undefined);
  }

  /** False if no link can be made, as from another file system. */
  link(original: string, hash: string): boolean {
    const file = this.#prepare("links", hash);
    rmSync(file, { force: true });
    try {
      linkSync(encodePath(original), file);
      return true;
    } catch {
      return false;
    }
  }

  /** What was added is on disk when this returns. */
  async flush(): Promise<void> {
    for (const folder of this.#unsynced) await syncToDisk(folder);
    this.#unsynced.clear();
  }

  /** What a killed copy has left is listed too, under a name that is no hash. */
  list(folders: readonly Folder[] = FOLDERS): { hash: string; file: string; bytes: number; isCopy: boolean }[] {
    return folders.flatMap((folder) =>
      (ifReachable(() => namesIn(join(this.#top, folder))) ?? []).map((hash) => {
        const file = join(this.#top, folder, hash);
        return { hash, file, bytes: statOf(file)?.size ?? 0, isCopy: folder === "copies" };
      }),
    );
  }

  remove(file: string): void {
    rmSync(file, { force: true });
    this.#usedBytes = undefined;
  }

  async #copyTo(folder: Folder, original: string, mode: number): Promise<{ hash: string; size: number } | undefined> {
    const draft = this.#prepare(folder, randomUUID());
    try {
      await copyFile(encodePath(original), draft, mode);
      chmodSync(draft, PRIVATE_FILE);
      const [copied] = await Promise.all([hashOfFile(draft), syncToDisk(draft)]);
      if (copied) renameSync(draft, join(this.#top, folder, copied.hash));
      return copied;
    } finally {
      this.remove(draft);
    }
  }

  #prepare(folder: Folder, name: string): string {
    makePrivateFolder(join(this.#top, folder));
    this.#unsynced.add(join(this.#top, folder)).add(this.#top);
    return join(this.#top, folder, name);
  }
}

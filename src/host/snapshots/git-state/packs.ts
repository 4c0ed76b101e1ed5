// Keeps the objects that a state needs safe from `git gc`. They are copied into packs in Belay's home, because a ref
// that held them would show in the person's `git log --all`, and leave with `git push --mirror`.
import { createReadStream, createWriteStream, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { sha256 } from "../../../core/digest.ts";
import type { GitState } from "../../../core/git-state.ts";
import { makePrivateFolder, PRIVATE_FILE } from "../../files.ts";
import { ifReachable, namesIn, statOf, syncToDisk } from "../disk.ts";
import { asLines, type RepositoryGit } from "./repository-git.ts";

/** About 15,000 objects. More unpushed history than this is copied only when a ref lets go of it. */
const MAX_UNPUSHED_LIST_BYTES = 2 ** 20;
const MAX_UNPUSHED_PACK_BYTES = 64 * 2 ** 20;
const EMPTY_PACK_BYTES = 44;
const LIST_OBJECTS = ["rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--stdin"];

export class Packs {
  readonly #git: RepositoryGit;
  readonly #folder: string;
  readonly #prefix: string;

  constructor(git: RepositoryGit, contentsFolder: string) {
    this.#git = git;
    this.#folder = historyIn(contentsFolder);
    this.#prefix = `${basename(git.shadow.dir)}-${sha256(git.repository.gitDir).slice(0, 16)}-`;
  }

  /** Copies what the earlier state needs, and the later one no longer holds. */
  async keepDropped(earlier: GitState, later: GitState): Promise<void> {
    const input = revisions(earlier, later);
    if (input) await this.#pack(await this.#git.upTo(Number.POSITIVE_INFINITY, LIST_OBJECTS, input));
  }

  /**
   * Copies what is new in a state and on no remote. Without this, a script that drops a commit and prunes it at once
   * would leave nothing for `keepDropped` to copy.
   */
  async keepUnpushed(state: GitState, copied: GitState | undefined): Promise<void> {
    const input = revisions(state, copied);
    if (!input) return;
    const list = await this.#git.upTo(MAX_UNPUSHED_LIST_BYTES, [...LIST_OBJECTS, "--not", "--remotes"], input);
    if (list.length < MAX_UNPUSHED_LIST_BYTES) await this.#pack(list, MAX_UNPUSHED_PACK_BYTES);
  }

  /** Puts copied objects back until the repository has all that these need. False if it still lacks some. */
  async bringBack(objects: readonly string[]): Promise<boolean> {
    const check = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all"];
    const isWhole = async (): Promise<boolean> =>
      !(await this.#git.run(["cat-file", "--batch-check"], asLines(objects))).includes(" missing") &&
      this.#git.succeeds(check, asLines(objects));
    const packs = (ifReachable(() => namesIn(this.#folder)) ?? []).filter((name) => name.startsWith(this.#prefix));
    for (const name of packs.sort().reverse()) {
      if (await isWhole()) return true;
      const { child, ended } = this.#git.start(["unpack-objects", "-q"]);
      // A damaged pack shows as an object that is still missing.
      await Promise.allSettled([pipeline(createReadStream(join(this.#folder, name)), child.stdin), ended]);
    }
    return isWhole();
  }

  async #pack(list: Buffer, maxBytes = Number.POSITIVE_INFINITY): Promise<void> {
    if (list.length === 0) return;
    makePrivateFolder(this.#folder);
    const name = `${this.#prefix}${Date.now()}-${sha256(list.toString()).slice(0, 8)}.pack`;
    const draft = join(this.#folder, `draft-${name}`);
    // With `--local`, a job's own repository copies nothing that it borrows from the person's.
    const { child, ended } = this.#git.start(["pack-objects", "--stdout", "--local", "--window=0", "-q"]);
    child.stdin.end(list);
    let bytes = 0;
    child.stdout.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > maxBytes) child.kill("SIGKILL");
    });
    try {
      await pipeline(child.stdout, createWriteStream(draft, { mode: PRIVATE_FILE }));
      if ((await ended) || bytes <= EMPTY_PACK_BYTES) return;
      await syncToDisk(draft);
      renameSync(draft, join(this.#folder, name));
      await syncToDisk(this.#folder);
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

/** The packs of all of a project's workspaces that were made before this time. */
export function packsBefore(contentsFolder: string, ms: number): { file: string; bytes: number }[] {
  const folder = historyIn(contentsFolder);
  return (ifReachable(() => namesIn(folder)) ?? []).flatMap((name) => {
    const stats = statOf(join(folder, name));
    return stats && stats.mtimeMs < ms ? [{ file: join(folder, name), bytes: stats.size }] : [];
  });
}

function historyIn(contentsFolder: string): string {
  return join(contentsFolder, "history");
}

/** For `git rev-list`: what one state holds and the other does not. Empty if there is nothing of that kind. */
function revisions(state: GitState, other: GitState | undefined): string {
  const excluded = new Set(other ? tipsOf(other) : []);
  const wanted = tipsOf(state).filter((tip) => !excluded.has(tip));
  if (wanted.length === 0) return "";
  // A file that was staged may have been committed since.
  if (other?.commit && state.staged.length > 0) excluded.add(`${other.commit}^{tree}`);
  return asLines([...wanted, ...[...excluded].map((tip) => `^${tip}`)]);
}

function tipsOf({ commit, refs, stash, staged }: GitState): string[] {
  const commits = [commit, ...Object.values(refs), ...stash.map((entry) => entry.commit)];
  return [...new Set([...commits, ...staged.flatMap(([, , entry]) => blobsOf(entry))])].filter(Boolean);
}

/** A submodule's entry names a commit of another repository, and so is left out. */
export function blobsOf(entry: string): string[] {
  return entry.split("\n").flatMap((line) => (line.startsWith("160000") ? [] : (line.split(" ")[1] ?? [])));
}

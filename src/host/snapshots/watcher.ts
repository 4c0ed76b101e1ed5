import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { isWithin, parentOf, TOP } from "../../core/edits.ts";
import { statOf } from "./disk.ts";
import { git } from "./git.ts";
import { joinRecords, splitRecords } from "./names.ts";
import { pace } from "./pace.ts";
import type { Shadow } from "./shadow.ts";
import { COARSE_MS, stampOf } from "./stamps.ts";

/** `handOverAtMs` is set for a captured file: from then on, git's coarser comparison is enough for it. */
type Watch = [stamp: string, handOverAtMs?: number];

export interface WatcherState {
  /** The name of git's index in the cache folder. */
  index?: string;
  watches: [path: string, Watch][];
}

/**
 * Tells which paths may have changed since they were last read. Git checks the great majority, the settled files,
 * against an index that serves only that purpose. What git would miss is checked here: folders, links, uncovered
 * paths, and files that changed within the last seconds.
 */
export class Watcher {
  readonly #shadow: Shadow;
  readonly #index: string | undefined;
  readonly #watches: Map<string, Watch>;
  readonly #abandoned = new Set<string>();
  #reportedByGit: string[] = [];

  constructor(shadow: Shadow, state: WatcherState | undefined) {
    this.#shadow = shadow;
    this.#index = state?.index;
    this.#watches = new Map(state?.watches);
  }

  /** Each of these is no longer watched, until it is passed to `watch` again. */
  async changed(): Promise<string[]> {
    const [reported, restamped] = await Promise.all([this.#askGit(), this.#restamped(this.#watches.keys())]);
    this.#reportedByGit = reported;
    const changed = [...reported.filter((path) => !this.#watches.has(path)), ...restamped];
    for (const path of restamped) this.#watches.delete(path);
    return changed;
  }

  /** `stats` must have been taken after `seenAtMs`, and before the path was read. */
  watch(path: string, stats: Stats | undefined, seenAtMs: number, isCapturedFile: boolean): void {
    const stamp = stampOf(stats, seenAtMs);
    const handOverAtMs = stats && isCapturedFile ? Math.ceil(stats.ctimeMs + COARSE_MS) : undefined;
    this.#watches.set(path, handOverAtMs ? [stamp, handOverAtMs] : [stamp]);
  }

  /** Stops watching what is beneath a folder that is no longer captured. */
  abandon(folder: string): void {
    this.#abandoned.add(folder);
  }

  async finish(): Promise<WatcherState> {
    const nowMs = Date.now();
    const settled: string[] = [];
    for (const [path, [, handOverAtMs]] of this.#watches) {
      if (path !== TOP && isWithin(parentOf(path), this.#abandoned)) this.#watches.delete(path);
      else if (handOverAtMs && handOverAtMs < nowMs) settled.push(path);
    }
    const gone = this.#reportedByGit.filter((path) => !this.#watches.get(path)?.[1]);
    const index = settled.length + gone.length > 0 ? await this.#handOver(settled.sort(), gone) : this.#index;
    return { index, watches: [...this.#watches] };
  }

  /** Works on a new index each time, so that neither a killed capture's lock nor its surviving git can matter. */
  async #handOver(settled: readonly string[], gone: readonly string[]): Promise<string | undefined> {
    const index = `index-${randomUUID()}`;
    if (this.#index) await copyFile(this.#fileOf(this.#index), this.#fileOf(index));
    const update = async (paths: readonly string[], ...flags: string[]): Promise<void> => {
      if (paths.length > 0) await this.#git(index, ["update-index", ...flags, "-z", "--stdin"], joinRecords(paths));
    };
    try {
      await update(gone, "--force-remove");
      await update(settled, "--add", "--replace", "--info-only");
    } catch (error) {
      // Git gives up on a file that vanishes under it. The files then stay watched here until the next capture.
      if ((await this.#restamped(settled)).length > 0) return this.#index;
      throw error;
    }
    // Git may have seen a later version of a file than the one that was captured.
    const moving = new Set(await this.#restamped(settled));
    for (const path of settled) if (!moving.has(path)) this.#watches.delete(path);
    return index;
  }

  async #restamped(paths: Iterable<string>): Promise<string[]> {
    const nowMs = Date.now();
    const found: string[] = [];
    for (const path of paths) {
      if (stampOf(statOf(this.#shadow.absolute(path)), nowMs) !== this.#watches.get(path)?.[0]) found.push(path);
      await pace();
    }
    return found;
  }

  async #askGit(): Promise<string[]> {
    return this.#index ? splitRecords(await this.#git(this.#index, ["diff-files", "--name-only", "-z"])) : [];
  }

  #git(index: string, args: readonly string[], input?: string | Buffer): Promise<Buffer> {
    const env = { GIT_INDEX_FILE: this.#fileOf(index) };
    return git(this.#shadow, args, { env, workTree: this.#shadow.workspace, input });
  }

  #fileOf(index: string): string {
    return join(this.#shadow.file("cache"), index);
  }
}

import { accessSync, constants, lstatSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { ABSENT, childOf, type Fate, lineage, TOP, type UncoveredReason } from "../../core/edits.ts";
import { BelayError, messageOf } from "../../core/errors.ts";
import { isRebuildable } from "../rebuildable.ts";
import { isMissing, isUnreadable, modeOf, namesIn, targetOf } from "./disk.ts";
import type { Matcher, Standing } from "./matcher.ts";
import { encodePath } from "./names.ts";
import { pace } from "./pace.ts";
import type { Rules } from "./rules.ts";
import { limitFor, saveFile } from "./save-file.ts";
import { isReserved } from "./shadow.ts";
import { type Entry, overflowOf, type Trees } from "./trees.ts";
import type { Watcher } from "./watcher.ts";

export const MAX_FILE_BYTES = 50 * 2 ** 20;
export const MAX_IGNORED_FILE_BYTES = 2 ** 20;

/** What a scan is to read although the usual rules leave it out. Both hold for everything beneath a path. */
export interface Wanted {
  watched: ReadonlySet<string>;
  /** What a call is about to destroy. These are stored whatever their size. */
  fates: ReadonlyMap<string, Fate>;
}

/** What a folder passes on to its contents. */
interface Scope {
  matcher?: Matcher;
  rulesChanged: boolean;
  /** The folder is ignored, and is entered only for the tracked or watched paths in it. */
  trackedOnly: boolean;
  isWatched: boolean;
  fate: Fate | undefined;
}

/** Reads the workspace into entries, visiting only what changed and the folders above it. */
export class Scan {
  readonly #trees: Trees;
  readonly #watcher: Watcher;
  readonly #rules: Rules;
  readonly #signal: AbortSignal | undefined;
  readonly #touched = new Set([TOP]);
  readonly #wanted: Wanted;
  /** The watched paths, and the folders above them. */
  readonly #leadsToWatched: ReadonlySet<string>;
  /** The paths that are wanted in another way than last time. */
  #rewanted: ReadonlySet<string> = new Set();

  constructor(trees: Trees, watcher: Watcher, rules: Rules, wanted: Wanted, signal?: AbortSignal) {
    this.#wanted = wanted;
    this.#leadsToWatched = new Set([...wanted.watched].flatMap(lineage));
    this.#trees = trees;
    this.#watcher = watcher;
    this.#rules = rules;
    this.#signal = signal;
  }

  async run(previous: Entry, watchedBefore: ReadonlySet<string>): Promise<Entry> {
    const { watched, fates } = this.#wanted;
    const differing = [...watched, ...watchedBefore].filter((path) => watched.has(path) !== watchedBefore.has(path));
    this.#rewanted = new Set([...differing, ...fates.keys()]);
    const changed = [...(await this.#watcher.changed()), ...(await this.#rules.changed()), ...this.#rewanted];
    for (const path of [...changed, ...(await this.#fittingNow(previous))]) {
      for (const above of lineage(path)) this.#touched.add(above);
      await pace();
    }
    return this.#visit(TOP, previous, { rulesChanged: false, trackedOnly: false, isWatched: false, fate: undefined });
  }

  /** The files for which there was no room last time, and is now. */
  async #fittingNow(entry: Entry, path = TOP, found: string[] = []): Promise<string[]> {
    const { objects, shadow } = this.#trees;
    if (overflowOf(entry) === 0) return found;
    if (entry.kind === "file" && objects.fits(entry.size, limitFor(shadow.maxBytes, entry.size))) found.push(path);
    for (const [name, child] of await this.#trees.list(entry))
      await this.#fittingNow(child, childOf(path, name), found);
    return found;
  }

  async #visit(path: string, previous: Entry, outer: Scope): Promise<Entry> {
    await pace();
    const scope = this.#scopeAt(path, outer);
    if (this.#signal?.aborted) throw new BelayError("snapshot_failed", "The snapshot was called off.");
    const entry = (await this.#byRules(path, scope)) ?? (await this.#read(path, previous, scope));
    if (previous.kind === "folder" && entry.kind !== "folder") this.#watcher.abandon(path);
    return entry;
  }

  #scopeAt(path: string, outer: Scope): Scope {
    if (!this.#leadsToWatched.has(path) && !this.#rewanted.has(path)) return outer;
    const { watched, fates } = this.#wanted;
    return {
      ...outer,
      rulesChanged: outer.rulesChanged || this.#rewanted.has(path),
      isWatched: outer.isWatched || watched.has(path),
      fate: fates.get(path) ?? outer.fate,
    };
  }

  /** These verdicts hold whatever is at the path, so it need not be watched. */
  async #byRules(path: string, scope: Scope): Promise<Entry | undefined> {
    if (this.#trees.shadow.excluded.has(path)) return uncovered("excluded");
    if (scope.isWatched || this.#leadsToWatched.has(path)) return undefined;
    return scope.trackedOnly && (await this.#standingOf(path, scope)) === "ignored" ? uncovered("ignored") : undefined;
  }

  async #read(path: string, previous: Entry, scope: Scope): Promise<Entry> {
    const seenAtMs = Date.now();
    let stats: Stats | undefined;
    let entry: Entry;
    try {
      stats = lstatSync(encodePath(this.#trees.shadow.absolute(path)));
      entry = await (stats.isDirectory() ? this.#folder(path, stats, previous, scope) : this.#leaf(path, stats, scope));
    } catch (error) {
      // A fault in storing a file must not pass for a fact about that file.
      const isOurs = messageOf(error).includes(`${dirname(this.#trees.shadow.dir)}/`);
      if (isOurs || !(isMissing(error) || isUnreadable(error))) throw error;
      entry = isMissing(error) ? ABSENT : uncovered("unreadable");
    }
    this.#watcher.watch(path, stats, seenAtMs, entry.kind === "file");
    return entry;
  }

  async #leaf(path: string, stats: Stats, scope: Scope): Promise<Entry> {
    const absolute = this.#trees.shadow.absolute(path);
    if (stats.isSymbolicLink()) return { kind: "link", target: targetOf(absolute) };
    if (!stats.isFile()) return uncovered("special_file");
    const skip = await this.#whyNotWorthStoring(path, stats, scope);
    if (skip && !scope.isWatched) return uncovered(skip);
    const { objects, shadow } = this.#trees;
    const saved = await saveFile(objects, absolute, stats, shadow.maxBytes, { fate: scope.fate, skip });
    if (!saved) return uncovered("special_file");
    const { size, hash, unsaved } = saved;
    return { kind: "file", mode: modeOf(stats), size, hash, unsaved };
  }

  async #whyNotWorthStoring(path: string, { size }: Stats, scope: Scope): Promise<UncoveredReason | undefined> {
    if (size > MAX_FILE_BYTES) return "too_large";
    return size > MAX_IGNORED_FILE_BYTES && (await this.#standingOf(path, scope)) === "ignored" ? "ignored" : undefined;
  }

  async #folder(path: string, stats: Stats, previous: Entry, outer: Scope): Promise<Entry> {
    const standing = await this.#standingOf(path, outer);
    const absolute = this.#trees.shadow.absolute(path);
    const isWatched = outer.isWatched && !(standing === "ignored" && isRebuildable(absolute));
    if (standing === "ignored" && !isWatched && !this.#leadsToWatched.has(path)) return uncovered("ignored");
    accessSync(encodePath(absolute), constants.R_OK | constants.X_OK);
    const names = namesIn(absolute).filter((name) => !isReserved(name));
    const known = await this.#trees.list(previous);
    // A repository in an ignored folder is ignored with it.
    const { changed, matcher } =
      standing === "ignored" ? { changed: false, matcher: undefined } : await this.#rules.enter(path);
    const scope: Scope = {
      matcher: matcher ?? outer.matcher,
      rulesChanged: changed || outer.rulesChanged,
      trackedOnly: standing === "ignored" ? !isWatched : standing === "tracked" && !matcher,
      isWatched,
      fate: outer.fate,
    };
    const listing = new Map<string, Entry>();
    try {
      for (const name of names) {
        const [child, old] = [childOf(path, name), known.get(name)];
        const stands = old && !this.#touched.has(child) && !(scope.rulesChanged && dependsOnRules(old, scope));
        listing.set(name, stands ? old : await this.#visit(child, old ?? ABSENT, scope));
      }
    } finally {
      await matcher?.close();
    }
    for (const [name, { kind }] of known) {
      if (kind === "folder" && !listing.has(name)) this.#watcher.abandon(childOf(path, name));
    }
    return this.#trees.putFolder(modeOf(stats), listing);
  }

  async #standingOf(path: string, { matcher }: Scope): Promise<Standing> {
    return matcher?.standingOf(this.#trees.shadow.absolute(path)) ?? "ordinary";
  }
}

function dependsOnRules(entry: Entry, scope: Scope): boolean {
  return scope.trackedOnly || entry.kind !== "file" || entry.size > MAX_IGNORED_FILE_BYTES || "unsaved" in entry;
}

function uncovered(reason: UncoveredReason): Entry {
  return { kind: "uncovered", reason };
}

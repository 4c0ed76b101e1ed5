import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ABSENT } from "../../core/edits.ts";
import { hasCode } from "../../core/errors.ts";
import { makePrivateFolder } from "../files.ts";
import { namesIn, readText, writeAtomically } from "./disk.ts";
import { captureGit, type GitCache } from "./git-state/capture.ts";
import { Rules, type RulesState } from "./rules.ts";
import { limitFor } from "./save-file.ts";
import { Scan, type Wanted } from "./scan.ts";
import type { Shadow } from "./shadow.ts";
import { overflowOf, type SnapshotId, type Trees } from "./trees.ts";
import { Watcher, type WatcherState } from "./watcher.ts";

const STATE_FILE = "state.json";

/** What lets a capture skip the files that the last one read. Losing it costs only time. */
interface Cache {
  id: SnapshotId;
  excluded: string[];
  watcher: WatcherState;
  rules: RulesState;
  git?: GitCache | undefined;
}

export interface CaptureOptions extends Partial<Wanted> {
  signal?: AbortSignal | undefined;
}

export async function capture(trees: Trees, options: CaptureOptions = {}): Promise<SnapshotId> {
  const cache = loadCache(trees.shadow);
  try {
    return await captureFrom(trees, cache ?? {}, options);
  } catch (error) {
    if (!cache || options.signal?.aborted || hasCode(error, "ENOSPC", "EDQUOT")) throw error;
    return captureFrom(trees, { git: cache.git }, options);
  }
}

async function captureFrom(trees: Trees, cache: Partial<Cache>, options: CaptureOptions): Promise<SnapshotId> {
  const { shadow, objects } = trees;
  const { watched = new Set<string>(), fates = new Map(), signal } = options;
  makePrivateFolder(shadow.file("cache"));
  const watcher = new Watcher(shadow, cache.watcher);
  const rules = new Rules(shadow, cache.rules);
  const scan = new Scan(trees, watcher, rules, { watched, fates }, signal);
  const files = await scan.run(
    cache.id ? await trees.open(cache.id) : ABSENT,
    await trees.watchedIn(cache.id ? [cache.id] : []),
  );
  const git = await captureGit(trees, rules.repositories(), cache.git ?? {});
  const id = await trees.publish({
    ...files,
    git: Object.keys(git.states).length > 0 ? git.states : undefined,
    watched: watched.size > 0 ? await objects.putJson([...watched].sort()) : undefined,
  });
  const overflow = overflowOf(files);
  trees.shortfallBytes = overflow && objects.usedBytes + overflow - limitFor(shadow.maxBytes, overflow);
  const excluded = [...shadow.excluded];
  saveCache(shadow, { id, excluded, watcher: await watcher.finish(), rules: rules.finish(), git: git.cache });
  return id;
}

function loadCache(shadow: Shadow): Cache | undefined {
  const folder = shadow.file("cache");
  try {
    const cache: Cache = JSON.parse(readText(join(folder, STATE_FILE)) ?? "");
    const { index } = cache.watcher;
    // Git takes a missing index for an empty one, and would report no change.
    const hasIndex = !index || existsSync(join(folder, index));
    return hasIndex && cache.excluded.join("\0") === [...shadow.excluded].join("\0") ? cache : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** The state names its index, so one rename replaces both. */
function saveCache(shadow: Shadow, cache: Cache): void {
  const folder = shadow.file("cache");
  writeAtomically(join(folder, STATE_FILE), JSON.stringify(cache));
  for (const name of namesIn(folder)) {
    if (name !== STATE_FILE && name !== cache.watcher.index) rmSync(join(folder, name), { force: true });
  }
}

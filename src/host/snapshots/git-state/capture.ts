import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { TOP } from "../../../core/edits.ts";
import { hasCode } from "../../../core/errors.ts";
import type { GitState } from "../../../core/git-state.ts";
import { ifReachable, statOf } from "../disk.ts";
import { ifDamaged } from "../objects.ts";
import { type Repository, repositoryAt } from "../repository.ts";
import { changedBefore, stampOf } from "../stamps.ts";
import type { GitStates, Trees } from "../trees.ts";
import { Packs } from "./packs.ts";
import { fileIn, REF_FOLDERS, readState, stateFilesOf } from "./read.ts";
import { RepositoryGit } from "./repository-git.ts";

/** What lets a capture skip a repository that has not changed. */
export type GitCache = Record<string, { stamp: string; state: string; copiedAtMs: number }>;

/** A prune removes old packs, so all that is unpushed is copied afresh after this long. */
const COPY_AGAIN_MS = 86_400_000;

export async function captureGit(
  trees: Trees,
  repositories: readonly Repository[],
  previous: GitCache,
): Promise<{ states: GitStates; cache: GitCache }> {
  const cache: GitCache = {};
  for (const repository of repositories.toSorted((a, b) => (a.top < b.top ? -1 : 1))) {
    const top = relative(trees.shadow.workspace, repository.top) || TOP;
    const known = Object.hasOwn(previous, top) ? previous[top] : undefined;
    const captured = await captureOne(trees, repository, known).catch((error) => {
      // A repository that git cannot read has no state to go back to, and its files are captured all the same.
      if (!hasCode(error, "snapshot_failed")) throw error;
    });
    if (captured) cache[top] = captured;
  }
  return { states: Object.fromEntries(Object.entries(cache).map(([top, { state }]) => [top, state])), cache };
}

async function captureOne(
  { shadow, objects }: Trees,
  repository: Repository,
  known: GitCache[string] | undefined,
): Promise<GitCache[string]> {
  const nowMs = Date.now();
  const stamp = witnessesOf(repository)
    .map((path) => stampOf(statOf(path), nowMs))
    .join();
  if (known?.stamp === stamp && objects.blobs.has(known.state)) return known;

  const git = new RepositoryGit(shadow, repository);
  const state = await readState(git, objects);
  const hash = await objects.putJson(state);
  if (known?.state === hash) return { ...known, stamp };
  const earlier = known && (await objects.getJson<GitState>(known.state).catch(ifDamaged(undefined)));
  const isCopied = earlier !== undefined && known !== undefined && nowMs - known.copiedAtMs < COPY_AGAIN_MS;
  const packs = new Packs(git, objects.folder);
  await Promise.all([
    earlier && packs.keepDropped(earlier, state),
    packs.keepUnpushed(state, isCopied ? earlier : undefined),
  ]);
  return { stamp, state: hash, copiedAtMs: isCopied ? known.copiedAtMs : nowMs };
}

/** Whether the repository at this path has certainly not changed since that time. */
export function isSettledBefore(top: string, timeMs: number): boolean {
  const repository = repositoryAt(top);
  const inodes = repository ? witnessesOf(repository).flatMap((path) => statOf(path) ?? []) : [];
  return inodes.every((stats) => changedBefore(stats, timeMs));
}

/** Git replaces a ref or the index by a rename, which changes the folder that holds it. */
function witnessesOf(repository: Repository): string[] {
  const { gitDir, commonDir } = repository;
  return [
    gitDir,
    commonDir,
    ...["refs", "logs/refs/stash", "reftable", "info"].map((name) => join(commonDir, name)),
    ...REF_FOLDERS.flatMap((name) => foldersFrom(join(commonDir, name))),
    ...stateFilesOf(repository).map((name) => fileIn(repository, name)),
  ];
}

function foldersFrom(folder: string): string[] {
  const entries = ifReachable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return [folder, ...entries.flatMap((entry) => (entry.isDirectory() ? foldersFrom(join(folder, entry.name)) : []))];
}

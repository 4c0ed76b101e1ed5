// Sorts what differs in a job's folder into its work, and what its commit leaves out.
import { join } from "node:path";
import { isWithin, lineage, TOP } from "../../core/edits.ts";
import type { LeftOut } from "../../core/left-out.ts";
import { readSmallFile } from "../read-small-file.ts";
import { isCache } from "./caches.ts";
import { asLines, listing, quote, statAt } from "./names.ts";
import { type Notes, readNotes, stampOf, writeNotes } from "./notes.ts";
import { type Part, partsOf } from "./parts.ts";
import type { JobRepository } from "./repository.ts";
import { isNewCopy, MAX_SECRET_FILE_BYTES, readSecretFiles, type SecretFile } from "./secret-copies.ts";
import { type Changed, statusOf } from "./status.ts";
import { isTrackedContent, readTracked, type Tracked, trackedText } from "./tracked.ts";

/** Files are dated by a clock that may be this far behind. */
const CLOCK_TICK_MS = 10;
export const MAX_NEW_BYTES = 50 * 2 ** 20;

/** Runs a check or a hook, and notes the new files that it writes. One that the agent changes afterwards is work. */
export async function notingNewFiles<T>(repository: JobRepository, run: () => Promise<T>): Promise<T> {
  const { worktree } = repository;
  const notes = readNotes(worktree);
  const status = async (): Promise<Changed[]> => statusOf(await partsOf(repository));
  const isNoted = (path: string): boolean =>
    [notes.checked, notes.prepared].some((each) => each.get(path) === stampOf(worktree, path));
  const earlier = new Set((await status()).flatMap(({ path }) => (isNoted(path) ? [] : path)));
  const startedAtMs = Date.now() - CLOCK_TICK_MS;
  const result = await run();
  // A file that was merely taken out of the index looks new too.
  const isFresh = (path: string): boolean => (statAt(worktree.path, path)?.ctimeMs ?? 0) > startedAtMs;
  const written = (await status()).filter(
    ({ path, state }) => state !== "changed" && !earlier.has(path) && !isNoted(path) && isFresh(path),
  );
  for (const { path } of written) notes.checked.set(path, stampOf(worktree, path));
  if (written.length > 0) writeNotes(worktree, notes);
  return result;
}

/** What a job was given, against which its work is told. */
export interface Baseline {
  repository: JobRepository;
  notes: Notes;
  tracked: Tracked;
  copied: Set<string>;
  secretFiles: SecretFile[];
}

export async function baselineOf(repository: JobRepository, parts: readonly Part[]): Promise<Baseline> {
  const notes = readNotes(repository.worktree);
  const copiedFiles = [...notes.prepared].flatMap(([path, stamp]) => (stamp === null ? path : []));
  const copied = new Set([...notes.copied, ...copiedFiles]);
  const secretFiles = readSecretFiles(repository.worktree, copied);
  return { repository, notes, tracked: await readTracked(parts), copied, secretFiles };
}

/** By path, the reason for leaving a change out. The others are the job's work. */
export async function findLeftOut(baseline: Baseline, changes: readonly Changed[]): Promise<Map<string, LeftOut>> {
  const { repository, notes, tracked } = baseline;
  const top = repository.worktree.path;
  const sort = sorterOf(baseline);
  const found = new Map<string, LeftOut>();
  const added = new Map<string, LeftOut>();
  for (const changed of changes) {
    const leftOut = await sort(changed);
    if (!leftOut) continue;
    found.set(changed.path, leftOut);
    if (changed.state === "new" && !notes.prepared.has(changed.path)) added.set(changed.path, leftOut);
  }

  const files = [...added.keys()].filter((path) => statAt(top, path)?.isFile());
  const hashes =
    files.length > 0 ? await listing(repository.own, ["hash-object", "--stdin-paths"], asLines(files.map(quote))) : [];
  const blobs = new Map(files.map((path, at) => [path, hashes[at]]));
  for (const [path, leftOut] of added)
    if (isTrackedContent(tracked, path, blobs.get(path) ?? "", leftOut)) found.delete(path);
  return found;
}

function sorterOf(baseline: Baseline): (changed: Changed) => Promise<LeftOut | undefined> {
  const { notes, tracked, copied, secretFiles } = baseline;
  const { worktree } = baseline.repository;
  const caches = new Map<string, boolean>();
  function isNewCache(path: string): boolean {
    if (path === TOP || tracked.folders.has(path)) return false;
    if (!caches.has(path)) caches.set(path, isCache(join(worktree.path, path)));
    return caches.get(path) === true;
  }
  async function asSecret(path: string): Promise<LeftOut | undefined> {
    if (secretFiles.length === 0) return undefined;
    const text = readSmallFile(join(worktree.path, path), MAX_SECRET_FILE_BYTES) ?? "";
    const isSecret = await isNewCopy(secretFiles, text, () => trackedText(tracked, path));
    return isSecret ? { path, reason: "secret" } : undefined;
  }

  return async ({ path, state }) => {
    const plain = path.replace(/\/$/, "");
    const stamp = stampOf(worktree, path);
    if (isWithin(plain, copied)) return { path, reason: "copied" };
    if (notes.prepared.get(path) === stamp) return { path, reason: "setup" };
    if (state === "changed") return asSecret(path);
    const cache = lineage(plain).findLast(isNewCache);
    if (cache) return { path: cache === plain ? path : `${cache}/`, reason: "cache" };
    if (notes.checked.get(path) === stamp) return { path, reason: "check" };
    if (state === "ignored") return undefined;
    if ((statAt(worktree.path, plain)?.size ?? 0) > MAX_NEW_BYTES) return { path, reason: "too_large" };
    return asSecret(path);
  };
}

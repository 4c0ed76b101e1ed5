// Sorts what differs in a job's folder into its work, and what its commit leaves out.
import { existsSync, lstatSync } from "node:fs";
import { basename, join } from "node:path";
import { holdsKey, isEnvFile, isKeyFile, secretsInFile } from "../../core/audit/secret-files.ts";
import { isWithin, lineage, TOP } from "../../core/edits.ts";
import type { LeftOut } from "../../core/left-out.ts";
import { matchesWildcard } from "../../core/risk/wildcard.ts";
import { recordsOf } from "../git.ts";
import { readSmallFile } from "../read-small-file.ts";
import { isMarkedAsCache } from "../rebuildable.ts";
import { topOf } from "./clone.ts";
import { readNotes, stampOf, writeNotes } from "./notes.ts";
import type { JobRepository } from "./repository.ts";

/** Files are dated by a clock that may be this far behind. */
const CLOCK_TICK_MS = 10;
const MAX_NEW_BYTES = 50 * 2 ** 20;
const MAX_SECRET_FILE_BYTES = 256 * 1024;

/** Nobody writes source under these names. `dist` and `build` are not among them, since some projects commit those. */
const CACHES = `node_modules bower_components .pnpm-store __pycache__ *.pyc .pytest_cache .mypy_cache .ruff_cache
  .hypothesis .ipynb_checkpoints .tox .nox .eggs *.egg-info .gradle .terraform .dart_tool .next .nuxt .svelte-kit .turbo
  .parcel-cache .nyc_output .cache .venv .eslintcache *.tsbuildinfo .DS_Store`.split(/\s+/);

export interface Changed {
  /** The path of an ignored folder, or of a nested repository, ends in `/`. */
  path: string;
  state: "new" | "changed" | "ignored";
}

export async function statusOf({ own }: JobRepository): Promise<Changed[]> {
  const flags = ["--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty", "--no-renames"];
  return recordsOf(await own.raw("status", "--porcelain", "-z", ...flags)).map((entry) => {
    const state = entry.startsWith("!!") ? "ignored" : /^(\?\?|A.|.A)/.test(entry) ? "new" : "changed";
    return { path: entry.slice(3), state };
  });
}

/** Runs a check or a hook, and notes the new files that it writes. One that the agent changes afterwards is work. */
export async function notingNewFiles<T>(repository: JobRepository, run: () => Promise<T>): Promise<T> {
  const { worktree } = repository;
  const notes = readNotes(worktree);
  const isNoted = (path: string): boolean =>
    [notes.checked, notes.prepared].some((each) => each.get(path) === stampOf(worktree, path));
  const earlier = new Set((await statusOf(repository)).flatMap(({ path }) => (isNoted(path) ? [] : path)));
  const startedAtMs = Date.now() - CLOCK_TICK_MS;
  const result = await run();
  // A file that was merely taken out of the index looks new too.
  const isFresh = (path: string): boolean =>
    (lstatSync(join(worktree.path, path), { throwIfNoEntry: false })?.ctimeMs ?? 0) > startedAtMs;
  const written = (await statusOf(repository)).filter(
    ({ path, state }) => state !== "changed" && !earlier.has(path) && !isNoted(path) && isFresh(path),
  );
  for (const { path } of written) notes.checked.set(path, stampOf(worktree, path));
  if (written.length > 0) writeNotes(worktree, notes);
  return result;
}

/** Gives the reason for leaving a path out, or undefined for the job's work. */
export type Sorter = (changed: Changed) => LeftOut | undefined;

export async function sorterOf(repository: JobRepository): Promise<Sorter> {
  const { worktree, own } = repository;
  const notes = readNotes(worktree);
  const copied = new Set([
    ...notes.copied,
    ...[...notes.prepared].flatMap(([path, stamp]) => (stamp === null ? path : [])),
  ]);
  const isSecretCopy = secretCopyFinder(repository, copied);
  const trackedFolders = new Set(recordsOf(await own.raw("ls-tree", "-r", "-d", "-z", "--name-only", worktree.base)));
  const caches = new Map<string, boolean>();
  function isCache(path: string): boolean {
    const isOne = (): boolean =>
      !trackedFolders.has(path) &&
      (CACHES.some((name) => matchesWildcard(name, basename(path))) || isMarkedAsCache(join(worktree.path, path)));
    if (!caches.has(path)) caches.set(path, path !== TOP && isOne());
    return caches.get(path) === true;
  }

  return ({ path, state }) => {
    const plain = path.replace(/\/$/, "");
    const stamp = stampOf(worktree, path);
    if (isWithin(plain, copied)) return { path, reason: "copied" };
    if (notes.prepared.get(path) === stamp) return { path, reason: "setup" };
    if (state === "changed") return undefined;
    const cache = lineage(plain).findLast(isCache);
    if (cache) return { path: cache === plain ? path : `${cache}/`, reason: "cache" };
    if (notes.checked.get(path) === stamp) return { path, reason: "check" };
    const file = join(worktree.path, plain);
    if (state === "ignored" || !existsSync(file)) return undefined;
    if (lstatSync(file).size > MAX_NEW_BYTES) return { path, reason: "too_large" };
    return isSecretCopy(file) ? { path, reason: "secret" } : undefined;
  };
}

/**
 * A copy, such as `.env.bak`, has one of the file's secrets and most of its lines. A source file with a secret written
 * in it is work, since the project would break without it.
 */
function secretCopyFinder({ worktree }: JobRepository, copied: ReadonlySet<string>): (file: string) => boolean {
  const read = (file: string): string => readSmallFile(file, MAX_SECRET_FILE_BYTES) ?? "";
  const originals = [...copied].flatMap((path) =>
    [worktree.path, topOf(worktree.source)].flatMap((top) => {
      const text = read(join(top, path));
      const secrets = secretsInFile(path, text);
      const isSecret = secrets.length > 0 || isEnvFile(path) || isKeyFile(path) || holdsKey(text);
      const lines = text.split("\n").flatMap((line) => line.replace(/^\s*#/, "").trim() || []);
      return isSecret && lines.length > 0 ? [{ text, secrets, lines }] : [];
    }),
  );
  return (file) => {
    const candidate = originals.length > 0 ? read(file) : "";
    return originals.some(({ text, secrets, lines }) => {
      const sharesMost = lines.filter((line) => candidate.includes(line)).length * 2 > lines.length;
      return candidate === text || (sharesMost && secrets.some((secret) => candidate.includes(secret)));
    });
  };
}

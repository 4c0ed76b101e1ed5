import { type Dirent, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { Secrets } from "../core/audit/redact.ts";
import { hasSecretValues, secretsInFile } from "../core/audit/secret-files.ts";
import type { Call } from "../core/events.ts";
import type { Env } from "../core/machine.ts";
import { below } from "../core/paths.ts";
import { pace } from "./snapshots/pace.ts";
import { DEPENDENCY_FOLDERS, isReserved } from "./snapshots/shadow.ts";
import { stampOf } from "./snapshots/stamps.ts";

/** The search goes level by level, so in a huge tree it is the deepest folders that are left out. */
const MAX_FOLDERS = 5000;
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_COMMAND_CHARS = 10_000;
const SKIPPED_FOLDERS = new Set([...DEPENDENCY_FOLDERS, ".cache", ".next", "site-packages"]);

/** Follows the `.env` and credentials files in some folders, and tells `secrets` of each value that it ever sees in them. */
export class EnvFiles {
  readonly #roots: readonly string[];
  readonly #secrets: Secrets;
  readonly #untracked = new Set<string>();
  /** What git tracks is shared with everyone who has the repository, so its values are no secrets. */
  readonly #tracked = new Set<string>();
  /** How each file and folder looked when it was last read. */
  readonly #stamps = new Map<string, string>();

  constructor(roots: readonly string[], secrets: Secrets) {
    this.#roots = roots;
    this.#secrets = secrets;
  }

  /** Walks the folders, and asks git about any new file. That is too slow to do for each call. */
  async search(env: Env): Promise<void> {
    for (const root of this.#roots) {
      const fresh = (await envFilesUnder(root)).filter((file) => !this.#isKnown(file));
      const tracked = await trackedAmong(root, fresh, env);
      for (const file of fresh) (tracked.includes(file) ? this.#tracked : this.#untracked).add(file);
    }
    this.#readChanged();
  }

  /**
   * Cheap enough for each call. It reads the known files that have changed, and new ones that lie at the top, beside a
   * known one, or where one of these calls points.
   */
  refresh(calls: readonly Call[] = []): void {
    const folders = new Set([...this.#roots, ...[...this.#untracked].map((file) => dirname(file))]);
    const listed = [...folders]
      .filter((folder) => this.#hasChanged(folder))
      .flatMap((folder) => listFolder(folder).files);
    const named = calls.flatMap((call) => this.#namedBy(call));
    for (const file of [...listed, ...named]) if (!this.#tracked.has(file)) this.#untracked.add(file);
    this.#readChanged();
  }

  /** Takes the values from an earlier content of a file, such as a snapshot has. */
  learnFrom(file: string, content: string): void {
    if (!this.#tracked.has(file)) this.#secrets.learn(secretsInFile(file, content));
  }

  /** The known files that were changed or removed after this time. */
  changedSince(timeMs: number): string[] {
    const changedAtMs = (file: string): number => ifReadable(() => statSync(file))?.ctimeMs ?? Number.POSITIVE_INFINITY;
    return [...this.#untracked].filter((file) => changedAtMs(file) > timeMs);
  }

  #isKnown(file: string): boolean {
    return this.#untracked.has(file) || this.#tracked.has(file);
  }

  #namedBy({ command = "", paths, cwd = this.#roots[0] ?? "/" }: Call): string[] {
    const words = command.slice(0, MAX_COMMAND_CHARS).split(/[\s;&|<>()'"=]+/);
    return [...paths, ...words]
      .filter((word) => hasSecretValues(word) && !word.includes("\0"))
      .map((word) => resolve(cwd, word))
      .filter((file) => this.#roots.some((root) => below(root, file) !== null) && isSmallFile(file));
  }

  #readChanged(): void {
    for (const file of this.#untracked) {
      if (!this.#hasChanged(file) || !isSmallFile(file)) continue;
      this.learnFrom(file, ifReadable(() => readFileSync(file, "utf8")) ?? "");
    }
  }

  #hasChanged(path: string): boolean {
    const before = this.#stamps.get(path);
    const stats = ifReadable(() => statSync(path, { throwIfNoEntry: false }));
    const now = stampOf(stats, Date.now());
    this.#stamps.set(path, now);
    return now !== before;
  }
}

/** What Belay cannot read, a job cannot read and print either. So that is no reason to stop the job. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Some password managers make `.env` a pipe, and reading that would block. */
function isSmallFile(file: string): boolean {
  const stats = ifReadable(() => statSync(file, { throwIfNoEntry: false }));
  return stats?.isFile() === true && stats.size <= MAX_FILE_BYTES;
}

function listFolder(folder: string): { files: string[]; folders: string[] } {
  const entries = ifReadable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  const pathOf = ({ name }: Dirent): string => join(folder, name);
  const isSearched = ({ name }: Dirent): boolean => !SKIPPED_FOLDERS.has(name) && !isReserved(name);
  return {
    files: entries.filter((entry) => !entry.isDirectory() && hasSecretValues(entry.name)).map(pathOf),
    folders: entries.filter((entry) => entry.isDirectory() && isSearched(entry)).map(pathOf),
  };
}

async function envFilesUnder(root: string): Promise<string[]> {
  const found: string[] = [];
  const queue = [root];
  for (const folder of queue) {
    if (folder !== root) await pace();
    const { files, folders } = listFolder(folder);
    found.push(...files);
    queue.push(...folders.slice(0, MAX_FOLDERS - queue.length));
  }
  return found;
}

/** Takes and gives paths relative to `root`. The files need not exist any more. */
export async function ignoredAmong(root: string, paths: readonly string[], env: Env): Promise<string[]> {
  if (paths.length === 0) return [];
  const { gitIn } = await import("./git.ts");
  // `check-ignore` refuses to take paths literally. After `./`, a leading colon has no special meaning.
  const input = paths.map((path) => `./${path}\0`).join("");
  const listing = await gitIn(root, env)
    .feed(input, "--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
    // It fails when no file is ignored, and outside a repository.
    .catch(() => "");
  const ignored = new Set(listing.split("\0"));
  return paths.filter((path) => ignored.has(`./${path}`));
}

/** Outside a repository, nothing is tracked. */
async function trackedAmong(root: string, files: readonly string[], env: Env): Promise<string[]> {
  if (files.length === 0) return [];
  // Loaded here, since it brings all that is needed to start a process.
  const { gitIn } = await import("./git.ts");
  const listing = await gitIn(root, env).maybe("ls-files", "-z", "--", ...files.map((file) => relative(root, file)));
  return (listing ?? "").split("\0").map((path) => join(root, path));
}

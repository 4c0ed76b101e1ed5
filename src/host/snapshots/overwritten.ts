// Asks git which files a git command is about to overwrite or remove. Its text does not name them, and a snapshot may
// lack them: they may be ignored, lie in an ignored repository, or lie outside the workspace.
import { join, relative } from "node:path";
import { lineage, TOP } from "../../core/edits.ts";
import { hasCode } from "../../core/errors.ts";
import type { Target } from "../../core/risk/footprint.ts";
import type { Uncommitted } from "../../core/risk/impacts.ts";
import { statOf } from "./disk.ts";
import { git } from "./git.ts";
import { splitRecords } from "./names.ts";
import { type Repository, repositoryAround, repositoryAt } from "./repository.ts";
import type { Shadow } from "./shadow.ts";
import type { Endangered } from "./targets.ts";

export interface Overwritten {
  endangered: Endangered[];
  /** The files outside the workspace, which no snapshot can hold. */
  outside: Pick<Endangered, "path" | "target">[];
  /** The targets that discard a version which only the index has. */
  rewinds: Target[];
}

export async function overwrittenBy(shadow: Shadow, targets: readonly Target[]): Promise<Overwritten> {
  const found: Overwritten = { endangered: [], outside: [], rewinds: [] };
  for (const target of targets) {
    const repository = target.overwrites && repositoryAround(target.path).repository;
    if (!target.overwrites || !repository) continue;
    const { pathspecs, sources, discards } = target.overwrites;
    const files = new Files(shadow, repository, target.path, pathspecs);
    // Where the workspace is the whole repository, the call's other targets stand for what is uncommitted.
    const ifDiscarded = (kind: Uncommitted, list: () => Promise<string[]>): Promise<string[]> | string[] =>
      discards.includes(kind) && repository.top !== shadow.workspace ? list() : [];
    const [inTheWay, unstaged, staged, untracked, ignored, submodules] = await Promise.all([
      Promise.all(sources.map((source) => files.inTheWayOf(source))),
      ifDiscarded("unstaged", () => files.unstaged()),
      ifDiscarded("staged", () => files.staged()),
      ifDiscarded("untracked", () => files.untracked(target.reachesRepositories === true)),
      ifDiscarded("ignored", () => files.ignored()),
      discards.includes("submodules") ? files.submodules() : [],
    ]);

    const add = (names: readonly string[], access: Target["access"]): void => {
      for (const absolute of new Set(names.map((name) => join(repository.top, name)))) {
        if (!statOf(absolute)) continue;
        const path = shadow.relative(absolute);
        if (path) found.endangered.push({ path, fate: "overwritten", target: { ...target, access } });
        else found.outside.push({ path: relative(shadow.workspace, absolute), target });
      }
    };
    // A command that removes ignored files has a `scrub` target for those in the workspace.
    const ignoredOutside = ignored.filter((name) => !shadow.relative(join(repository.top, name)));
    // Git lists a submodule that is at another commit as changed, but leaves its files alone.
    const edited = [...unstaged, ...staged].filter((name) => !repositoryAt(join(repository.top, name)));
    add([...inTheWay.flat(), ...edited, ...untracked, ...ignoredOutside], "write");
    add(submodules, "delete");
    const editedAgain = new Set(unstaged);
    if (staged.some((name) => editedAgain.has(name))) found.rewinds.push(target);
  }
  return found;
}

/** The absolute paths of the files whose uncommitted changes these git commands would put aside or discard. */
export async function uncommittedIn(shadow: Shadow, targets: readonly Target[]): Promise<string[]> {
  const found: string[][] = [];
  for (const { overwrites, path, reachesRepositories = false } of targets) {
    const repository = overwrites && repositoryAround(path).repository;
    if (!overwrites || !repository) continue;
    const files = new Files(shadow, repository, path, overwrites.pathspecs);
    const lists = await Promise.all([
      overwrites.discards.includes("unstaged") ? files.unstaged() : [],
      overwrites.discards.includes("staged") ? files.staged() : [],
      overwrites.discards.includes("untracked") ? files.untracked(reachesRepositories) : [],
      overwrites.discards.includes("ignored") ? files.ignored() : [],
    ]);
    found.push(lists.flat().map((name) => join(repository.top, name)));
  }
  return found.flat();
}

/** Lists the files that some pathspecs match, by their paths from the top of the repository. */
class Files {
  readonly #shadow: Shadow;
  readonly #repository: Repository;
  readonly #folder: string;
  readonly #pathspecs: readonly string[];

  constructor(shadow: Shadow, repository: Repository, folder: string, pathspecs: readonly string[]) {
    this.#shadow = shadow;
    this.#repository = repository;
    this.#folder = folder;
    this.#pathspecs = pathspecs.length > 0 ? pathspecs : [":/"];
  }

  /** What is on disk and not in the index, where this commit has a file. Git replaces it unasked if it is ignored. */
  async inTheWayOf(source: string): Promise<string[]> {
    if (source === "" || source.startsWith("-")) return [];
    const onlyIn = (commit: string): Promise<string[] | undefined> =>
      this.#list(["diff-index", "--cached", "--name-only", "--diff-filter=D", commit]);
    const names = (await onlyIn(source)) ?? (await Promise.all((await this.#onRemotes(source)).map(onlyIn))).flat();
    const isNoFolder = (path: string): boolean =>
      path !== TOP && statOf(join(this.#repository.top, path))?.isDirectory() === false;
    // A file may stand where the commit has a folder.
    return names.flatMap((name) => (name === undefined ? [] : (lineage(name).findLast(isNoFolder) ?? name)));
  }

  async unstaged(): Promise<string[]> {
    const { top, gitDir } = this.#repository;
    // Comparing contents would run the repository's filters, so its index is read with the shadow's settings.
    const options = { workTree: top, env: { GIT_INDEX_FILE: join(gitDir, "index") }, config: ["core.fileMode=false"] };
    const args = ["-C", this.#folder, "ls-files", "--modified", "--full-name", "-z", "--", ...this.#pathspecs];
    const modified = await git(this.#shadow, args, options).then(splitRecords, ifRefused);
    // Some kinds of index cannot be read that way. Any tracked file may be modified then.
    return modified ?? this.#listFiles("--cached");
  }

  async staged(): Promise<string[]> {
    const names = await this.#list(["diff-index", "--cached", "--name-only", "HEAD"]);
    // Before the first commit, the whole index is staged.
    return names ?? this.#listFiles("--cached");
  }

  async untracked(withRepositories: boolean): Promise<string[]> {
    const names = await this.#listFiles("--others", "--exclude-standard", "-X", this.#shadow.file("info/exclude"));
    return names.filter((name) => withRepositories || !name.endsWith("/")).map(withoutSlash);
  }

  async ignored(): Promise<string[]> {
    return (await this.#listFiles("--others", "--ignored", "--exclude-standard", "--directory")).map(withoutSlash);
  }

  /** Those that are checked out. */
  async submodules(): Promise<string[]> {
    const { top } = this.#repository;
    if (!statOf(join(top, ".gitmodules"))) return [];
    const links = (await this.#listFiles("--stage")).filter((record) => record.startsWith("160000 "));
    return links
      .map((record) => record.slice(record.indexOf("\t") + 1))
      .filter((name) => repositoryAt(join(top, name)));
  }

  /** `git checkout fix` also finds `origin/fix`. */
  async #onRemotes(branch: string): Promise<string[]> {
    const output = await this.#run(["rev-parse", `--remotes=*/${branch}`]);
    return output?.toString().split("\n").filter(Boolean) ?? [];
  }

  async #listFiles(...options: string[]): Promise<string[]> {
    return (await this.#list(["ls-files", "--full-name", ...options])) ?? [];
  }

  async #list(args: readonly string[]): Promise<string[] | undefined> {
    const output = await this.#run([...args, "-z", "--", ...this.#pathspecs]);
    return output && splitRecords(output);
  }

  /** Only for commands that read no file of the working tree, and so run no filter. */
  #run(args: readonly string[]): Promise<Buffer | undefined> {
    const { top, gitDir } = this.#repository;
    return git(this.#shadow, ["-C", this.#folder, ...args], { gitDir, workTree: top }).catch(ifRefused);
  }
}

/** Git refuses a word that is no commit, or a pathspec outside the repository. */
function ifRefused(error: unknown): undefined {
  if (!hasCode(error, "snapshot_failed")) throw error;
  return undefined;
}

function withoutSlash(name: string): string {
  return name.replace(/\/$/, "");
}

import { existsSync, lstatSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Worktree } from "../core/job.ts";
import { parseObject } from "../core/json.ts";
import type { Env } from "../core/machine.ts";
import { below } from "../core/paths.ts";
import { isGenerated } from "../core/risk/well-known.ts";
import { makeIgnoredFolder, readIfPresent, replaceFile } from "./files.ts";
import { type Git, gitIn } from "./git.ts";

/** In the worktree's own part of the repository: what preparing it left behind, which is not the job's work. */
const PREPARED = "belay-prepared.json";

/** One job's worktree. Each step can be run again after a crash. */
export class WorktreeFolder {
  readonly #worktree: Worktree;
  readonly #own: Git;
  readonly #shared: Git;

  constructor(worktree: Worktree, env: Env) {
    this.#worktree = worktree;
    this.#own = gitIn(worktree.path, env);
    this.#shared = gitIn(worktree.gitFolder, env);
  }

  async isPrepared(): Promise<boolean> {
    return existsSync(join(this.#worktree.path, ".git")) && existsSync(await this.#preparedFile());
  }

  async preparedAtMs(): Promise<number> {
    return statSync(await this.#preparedFile()).mtimeMs;
  }

  /** No agent has worked in a worktree that was never prepared, so what a crash left of one is thrown away. */
  async create(): Promise<void> {
    const { path, branch, follows } = this.#worktree;
    const base = (follows && (await this.#tip(follows))) ?? this.#worktree.base;
    makeIgnoredFolder(dirname(path));
    await this.#shared.maybe("worktree", "remove", "--force", "--force", path);
    const start = (await this.#tip()) ? [path, branch] : ["--no-track", "-b", branch, path, base];
    await this.#shared.run("worktree", "add", ...start);
  }

  /**
   * Belay never commits what was `copied`, and whatever else differs from the commit now only if it changes again.
   * Gives the copies that git does not ignore.
   */
  async markPrepared(copied: readonly string[]): Promise<string[]> {
    const changed = await this.#changedPaths();
    const copies = changed.filter((path) =>
      copied.some((each) => below(each, join(this.#worktree.path, path)) !== null),
    );
    const stamps = [...changed, ...(await this.#ignoredPaths())].map((path) => [
      path,
      copies.includes(path) ? null : this.#stampOf(path),
    ]);
    replaceFile(await this.#preparedFile(), JSON.stringify(Object.fromEntries(stamps)));
    return copies;
  }

  /** Commits the job's work to its branch, wherever the agent left HEAD, and gives the branch's tip. */
  async commit(message: string): Promise<string> {
    const git = this.#own;
    const ref = `refs/heads/${this.#worktree.branch}`;
    const { work, others } = await this.#sortChanges();
    const fromInput = ["--pathspec-from-file=-", "--pathspec-file-nul"];
    if (others.length > 0) await git.feed(others.join("\0"), "reset", "--quiet", ...fromInput);
    if (work.length > 0)
      await git.feed(
        `${work.map((path) => path.replace(/\/$/, "")).join("\0")}\0`,
        "update-index",
        "--add",
        "--remove",
        "--replace",
        "-z",
        "--stdin",
      );
    const [tree, head] = [await git.run("write-tree"), await git.run("rev-parse", "HEAD")];
    const isNamed = (await git.maybe("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")) !== null;
    const identity = isNamed ? [] : ["-c", "user.name=Belay", "-c", "user.email=belay@localhost"];
    const isNew = tree !== (await git.run("rev-parse", "HEAD^{tree}"));
    const tip = isNew ? await git.feed(message, ...identity, "commit-tree", "-p", head, tree) : head;
    await git.run(...identity, "update-ref", ref, tip);
    await git.run(...identity, "symbolic-ref", "HEAD", ref);
    return tip;
  }

  async differsFromBase(commit: string): Promise<boolean> {
    const treeOf = (each: string): Promise<string> => this.#shared.run("rev-parse", `${each}^{tree}`);
    return (await treeOf(commit)) !== (await treeOf(this.#worktree.base));
  }

  /** Whether removing it would lose nothing: it holds no loose work, and a branch of the user's has all its commits. */
  async isMerged(): Promise<boolean> {
    const exists = existsSync(this.#worktree.path);
    if (exists && (await this.isPrepared()) && (await this.#holdsLooseWork())) return false;
    for (const tip of new Set([await this.#tip(), exists ? await this.#own.run("rev-parse", "HEAD") : null])) {
      if (tip && !(await this.#isKept(tip))) return false;
    }
    return true;
  }

  async remove(): Promise<void> {
    const { path, branch } = this.#worktree;
    // With the folder gone, git may have forgotten the worktree already.
    await this.#shared[existsSync(path) ? "run" : "maybe"]("worktree", "remove", "--force", path);
    // It fails, and the branch stays, if somebody has it checked out.
    await this.#shared.maybe("branch", "--delete", "--force", branch);
  }

  /** Besides changes, that is what git does not see: ignored files that no build makes again, and other repositories. */
  async #holdsLooseWork(): Promise<boolean> {
    const { path: top, commit } = this.#worktree;
    const prepared = await this.#prepared();
    // Of a job that left nothing to commit, even a build may be the result.
    const ignored = (await this.#ignoredPaths()).filter(
      (path) =>
        prepared.get(path) !== this.#stampOf(path) &&
        !(isGenerated(path.replace(/\/$/, "")) && (commit || prepared.has(path))),
    );
    const links = (await this.#own.raw("ls-files", "--stage", "-z"))
      .split("\0")
      .filter((entry) => entry.startsWith("160000 "));
    const nested = links.filter((entry) => existsSync(join(top, entry.slice(entry.indexOf("\t") + 1), ".git")));
    return [...(await this.#sortChanges()).work, ...ignored, ...nested].length > 0;
  }

  async #ignoredPaths(): Promise<string[]> {
    const listing = await this.#own.raw("status", "--porcelain", "-z", "--ignored=matching", "--no-renames");
    return listing.split("\0").flatMap((entry) => (entry.startsWith("!! ") ? entry.slice(3) : []));
  }

  async #prepared(): Promise<Map<string, unknown>> {
    return new Map(Object.entries(parseObject(readIfPresent(await this.#preparedFile()) ?? "") ?? {}));
  }

  async #isKept(commit: string): Promise<boolean> {
    const git = this.#shared;
    const holders = await git.run(
      "for-each-ref",
      "--format=%(refname)",
      "--contains",
      commit,
      "refs/heads",
      "refs/remotes",
    );
    if (holders.split("\n").some((ref) => ref !== "" && !/\/belay\/[0-9a-f]{8}$/.test(ref))) return true;
    // After a squash or a rebase the commits differ, but merging the branch would change nothing.
    const merged = await git.maybe("merge-tree", "--write-tree", "HEAD", commit);
    return merged !== null && merged === (await git.run("rev-parse", "HEAD^{tree}"));
  }

  #tip(branch = this.#worktree.branch): Promise<string | null> {
    return this.#shared.maybe("rev-parse", "--verify", "--quiet", `refs/heads/${branch}`);
  }

  async #sortChanges(): Promise<{ work: string[]; others: string[] }> {
    const prepared = await this.#prepared();
    const isWork = (path: string): boolean => prepared.get(path) !== null && prepared.get(path) !== this.#stampOf(path);
    const changed = await this.#changedPaths();
    return { work: changed.filter(isWork), others: changed.filter((path) => !isWork(path)) };
  }

  async #changedPaths(): Promise<string[]> {
    const listing = await this.#own.raw("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames");
    return listing.split("\0").flatMap((entry) => entry.slice(3) || []);
  }

  #stampOf(path: string): string {
    const stats = lstatSync(join(this.#worktree.path, path), { throwIfNoEntry: false });
    return stats ? `${stats.size} ${stats.ctimeMs}` : "absent";
  }

  async #preparedFile(): Promise<string> {
    return resolve(this.#worktree.path, await this.#own.run("rev-parse", "--git-path", PREPARED));
  }
}

// Removes a job's folder and branch, once that loses nothing.
import { constants, copyFileSync, existsSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, lineage } from "../../core/edits.ts";
import type { Worktree } from "../../core/job.ts";
import { makePrivateFolder } from "../files.ts";
import { isInRebuildable } from "../rebuildable.ts";
import { removeCopy } from "../workspace-copy.ts";
import { isCache } from "./caches.ts";
import { baselineOf, findLeftOut } from "./changes.ts";
import { isLanded } from "./landed.ts";
import { findLeftCommits } from "./left-commits.ts";
import { childrenAt, fileAt, listing, statAt, unquote } from "./names.ts";
import { isPrepared, preparedAtMs } from "./notes.ts";
import { type Part, partsOf } from "./parts.ts";
import { type JobRepository, submodulesOf, tipOf } from "./repository.ts";
import { statusOf } from "./status.ts";
import { findLostSubmodules } from "./unfinished.ts";

export type Removal =
  /** These paths are in no commit, and are to outlive the folder. */
  { isSafe: true; toSave: string[] } | { isSafe: false; why: string };

/** `artifacts` are paths from the top of the folder. */
export async function planRemoval(
  repository: JobRepository,
  checkout: string,
  artifacts: readonly string[],
): Promise<Removal> {
  const { worktree, own, shared, env } = repository;
  const hasWorked = isPrepared(worktree);
  if (!hasWorked && worktree.commit && existsSync(worktree.path)) return keep("its repository is damaged");
  for (const tip of new Set([
    await tipOf(shared, worktree.branch),
    hasWorked ? await own.run("rev-parse", "HEAD") : null,
  ])) {
    if (tip && !(await isLanded(worktree, tip, env))) return keep("its commits are not merged");
  }
  if (!hasWorked) return { isSafe: true, toSave: [] };

  const parts = await partsOf(repository);
  for (const part of parts) {
    const left = await findLeftCommits(repository, part, await part.git.run("rev-parse", "HEAD^{tree}"));
    if (left.length > 0) return keep(`${part.prefix || "it"} has commits or a stash that no branch of yours has`);
    if ((await findLostSubmodules(repository, part, checkout)).length > 0)
      return keep("a submodule has work of its own");
  }
  return planForFiles(repository, parts, artifacts);
}

function keep(why: string): Removal {
  return { isSafe: false, why };
}

/** Decides about the files that are in no commit. */
async function planForFiles(
  repository: JobRepository,
  parts: readonly Part[],
  artifacts: readonly string[],
): Promise<Removal> {
  const { worktree } = repository;
  const baseline = await baselineOf(repository, parts);
  const changes = await statusOf(parts);
  const leftOut = await findLeftOut(baseline, changes);
  const readyAtMs = preparedAtMs(worktree);
  const owed = new Set(artifacts.filter((path) => existsSync(join(worktree.path, path))));
  const toSave = await Promise.all(parts.map(nestedRepositories));
  for (const changed of changes) {
    const path = changed.path.replace(/\/$/, "");
    const reason = leftOut.get(changed.path)?.reason;
    const isIgnored = changed.state === "ignored";
    const wasPrepared = baseline.notes.prepared.has(changed.path);
    const wasGiven = wasPrepared || reason === "copied";
    // Of a job that left nothing to commit, even a build may be the result.
    const isBuild = isIgnored && (worktree.commit !== null || wasPrepared) && isInRebuildable(worktree.path, path);
    const ownArtifacts = isWithin(path, owed) ? [path] : [...owed].filter((each) => lineage(each).includes(path));

    if (!isIgnored && !reason) return keep(`${changed.path} is in no commit`);
    toSave.push(ownArtifacts);
    if (reason === "cache" || (isBuild && reason !== "copied")) continue;
    if (wasGiven && changed.path.endsWith("/")) toSave.push(changedSince(worktree, path, readyAtMs));
    else if (ownArtifacts.length > 0) toSave.push([path]);
    else if (reason === "copied") {
      // As by adding a setting to `.env`, which the person will want in their own.
      if (changedSince(worktree, path, readyAtMs).length > 0) return keep(`its copy of ${path} has changed`);
    } else if (!reason) return keep(`${changed.path} is in no commit`);
    else if (reason !== "setup") toSave.push([path]);
  }
  return { isSafe: true, toSave: [...new Set(toSave.flat())] };
}

/** The files at or below a path that were made or changed after a time, other than dependencies and caches. */
function changedSince(worktree: Worktree, path: string, sinceMs: number): string[] {
  const stats = statAt(worktree.path, path);
  if (!stats || isCache(join(worktree.path, path))) return [];
  if (!stats.isDirectory()) return stats.ctimeMs > sinceMs ? [path] : [];
  return childrenAt(worktree.path, path).flatMap((child) => changedSince(worktree, child, sinceMs));
}

/** The `.git` of each folder that was committed as files. */
async function nestedRepositories({ git, folder, prefix }: Part): Promise<string[]> {
  const folders = (await listing(git, ["ls-tree", "-r", "-d", "--name-only", "HEAD"])).map(unquote);
  const submodules = await submodulesOf(git, folder);
  const nested = folders.filter((each) => !submodules.has(each)).map((each) => join(each, ".git"));
  return nested.filter((path) => statAt(folder, path)).map((path) => prefix + path);
}

export async function removeFolder(
  repository: JobRepository,
  toSave: readonly string[],
  saveIn: string,
): Promise<void> {
  const { worktree, shared } = repository;
  if (toSave.length > 0) makePrivateFolder(saveIn);
  for (const path of toSave) save(worktree.path, saveIn, path);
  await discardFolder(repository);
  // It fails, and the branch stays, if somebody has it checked out.
  await shared.maybe("branch", "--delete", "--force", worktree.branch);
}

/** `cpSync` takes only names that are UTF-8, and fails on a socket, which holds nothing to save. */
function save(top: string, saveIn: string, path: string): void {
  const stats = statAt(top, path);
  const [original, copy] = [fileAt(top, path), fileAt(saveIn, path)];
  mkdirSync(fileAt(saveIn, dirname(path)), { recursive: true });
  if (stats?.isDirectory()) {
    mkdirSync(copy, { recursive: true });
    for (const child of childrenAt(top, path)) save(top, saveIn, child);
    return;
  }
  rmSync(copy, { force: true });
  if (stats?.isSymbolicLink()) symlinkSync(readlinkSync(original, "buffer"), copy);
  else if (stats?.isFile()) copyFileSync(original, copy, constants.COPYFILE_FICLONE);
}

export async function discardFolder({ worktree, shared }: JobRepository): Promise<void> {
  // A linked worktree of release 0.1.0 has a record in the person's repository, which may outlast its folder.
  if (existsSync(join(worktree.gitFolder, "worktrees")))
    await shared.maybe("worktree", "remove", "--force", "--force", worktree.path);
  await removeCopy(worktree.path);
}

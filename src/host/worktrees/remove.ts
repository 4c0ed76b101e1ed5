// Removes a job's folder and branch, once that loses nothing.
import { constants, cpSync, existsSync, lstatSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, lineage } from "../../core/edits.ts";
import { makePrivateFolder } from "../files.ts";
import { recordsOf } from "../git.ts";
import { isInRebuildable } from "../rebuildable.ts";
import { sorterOf, statusOf } from "./changes.ts";
import { isLanded } from "./landed.ts";
import { isPrepared, preparedAtMs, readNotes } from "./notes.ts";
import { type JobRepository, submodulesOf, tipOf } from "./repository.ts";
import { findInSubmodules, findLeftCommits } from "./unfinished.ts";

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
  const keep = (why: string): Removal => ({ isSafe: false, why });
  const hasWorked = isPrepared(worktree);
  if (!hasWorked && worktree.commit && existsSync(worktree.path)) return keep("its repository is damaged");
  for (const tip of new Set([
    await tipOf(shared, worktree.branch),
    hasWorked ? await own.run("rev-parse", "HEAD") : null,
  ])) {
    if (tip && !(await isLanded(worktree, tip, env))) return keep("its commits are not merged");
  }
  if (!hasWorked) return { isSafe: true, toSave: [] };

  if ((await findLeftCommits(repository, await own.run("rev-parse", "HEAD^{tree}"))).length > 0)
    return keep("it has commits or a stash that no branch of yours has");
  if ((await findInSubmodules(repository, worktree.path, checkout, "")).length > 0)
    return keep("a submodule has work of its own");
  const sort = await sorterOf(repository);
  const { prepared } = readNotes(worktree);
  const owed = new Set(artifacts.filter((path) => existsSync(join(worktree.path, path))));
  const toSave = new Set(await nestedRepositories(repository));
  for (const changed of await statusOf(repository)) {
    const path = changed.path.replace(/\/$/, "");
    const reason = sort(changed)?.reason;
    const holdsArtifact = isWithin(path, owed) || [...owed].some((each) => lineage(each).includes(path));
    // Of a job that left nothing to commit, even a build may be the result.
    const isBuild =
      changed.state === "ignored" &&
      (worktree.commit !== null || prepared.has(changed.path)) &&
      isInRebuildable(worktree.path, path);
    if (holdsArtifact && changed.state === "ignored") for (const each of isBuild ? owed : [path]) toSave.add(each);
    else if (reason === "copied" && !isAsCopied(repository, path)) return keep(`its copy of ${path} has changed`);
    else if (reason === "copied" || reason === "setup" || reason === "cache" || isBuild) continue;
    else if (reason) toSave.add(path);
    else return keep(`${changed.path} is in no commit`);
  }
  return { isSafe: true, toSave: [...toSave] };
}

/** A copied file that the job has changed, as by adding a setting to `.env`, is the only one with that change. */
function isAsCopied({ worktree }: JobRepository, path: string): boolean {
  return (lstatSync(join(worktree.path, path), { throwIfNoEntry: false })?.ctimeMs ?? 0) <= preparedAtMs(worktree);
}

/** The `.git` of each folder that was committed as files. */
async function nestedRepositories({ own, worktree }: JobRepository): Promise<string[]> {
  const folders = recordsOf(await own.raw("ls-tree", "-r", "-d", "-z", "--name-only", "HEAD"));
  const submodules = await submodulesOf(own, worktree.path);
  const nested = folders.filter((folder) => !submodules.has(folder)).map((folder) => join(folder, ".git"));
  return nested.filter((path) => existsSync(join(worktree.path, path)));
}

export async function removeFolder(
  repository: JobRepository,
  toSave: readonly string[],
  saveIn: string,
): Promise<void> {
  const { worktree, shared } = repository;
  for (const path of toSave) {
    makePrivateFolder(dirname(join(saveIn, path)));
    cpSync(join(worktree.path, path), join(saveIn, path), {
      recursive: true,
      verbatimSymlinks: true,
      mode: constants.COPYFILE_FICLONE,
    });
  }
  await discardFolder(repository);
  // It fails, and the branch stays, if somebody has it checked out.
  await shared.maybe("branch", "--delete", "--force", worktree.branch);
}

export async function discardFolder({ worktree, shared }: JobRepository): Promise<void> {
  // A linked worktree of release 0.1.0 has a record in the person's repository, which may outlast its folder.
  if (existsSync(join(worktree.gitFolder, "worktrees")))
    await shared.maybe("worktree", "remove", "--force", "--force", worktree.path);
  rmSync(worktree.path, { recursive: true, force: true });
}

// What a discarded job leaves behind: one commit that holds, or descends from, all that its repository had.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Worktree } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import { type Git, gitIn } from "../git.ts";
import { isInRebuildable } from "../rebuildable.ts";
import { baselineOf, findLeftOut } from "./changes.ts";
import { isPrepared, readNotes } from "./notes.ts";
import { partsOf, submodulePartsOf } from "./parts.ts";
import { fetchFrom } from "./publish.ts";
import { type JobRepository, tipOf } from "./repository.ts";
import { statusOf, updateIndex } from "./status.ts";

const DISCARDED = "refs/belay/discarded";
const IDENTITY = ["-c", "user.name=Belay", "-c", "user.email=belay@localhost"];

export interface Inventory {
  commits: string[];
  uncommitted: string[];
  /** Neither committed nor to be, and no cache or build output either. */
  others: string[];
}

export async function inventoryOf(repository: JobRepository): Promise<Inventory> {
  const { worktree, own, shared } = repository;
  const [git, tip] = isPrepared(worktree) ? [own, "HEAD"] : [shared, worktree.branch];
  const commits = (
    (await git.maybe("log", "--no-show-signature", "--format=%s", tip, "--not", worktree.base, "--")) ?? ""
  )
    .split("\n")
    .filter(Boolean);
  if (!isPrepared(worktree)) return { commits, uncommitted: [], others: [] };

  const parts = await partsOf(repository);
  const changes = await statusOf(parts);
  const leftOut = await findLeftOut(await baselineOf(repository, parts), changes);
  const inventory: Inventory = { commits, uncommitted: [], others: [] };
  for (const { path, state } of changes) {
    const reason = leftOut.get(path)?.reason;
    const plain = path.replace(/\/$/, "");
    // A commit of the top cannot hold the files of a submodule, or of a folder with its own repository.
    const isNested = path.endsWith("/") || parts.some(({ prefix }) => prefix && path.startsWith(prefix));
    if (reason === "cache" || reason === "setup" || (state === "ignored" && isInRebuildable(worktree.path, plain)))
      continue;
    if (!reason && state !== "ignored" && !isNested) inventory.uncommitted.push(path);
    else if (existsSync(join(worktree.path, plain))) inventory.others.push(plain);
  }
  return inventory;
}

/** A commit of the top cannot hold those of a submodule. So each submodule that has new ones gets them as a file. */
export async function bundleSubmodules(repository: JobRepository): Promise<void> {
  if (!isPrepared(repository.worktree)) return;
  for (const { git, start } of await submodulePartsOf(repository)) {
    const commits = ["HEAD", "--all", "--not", "--remotes", ...(start === "HEAD" ? [] : [start])];
    const hasNew = (await git.run("rev-list", "--max-count=1", ...commits)) !== "";
    if (hasNew) await git.run("bundle", "create", "--quiet", "discarded.bundle", ...commits);
  }
}

/** Whether the person has the job's branch checked out. The linked worktree of a job of release 0.1.0 does not count. */
export async function isCheckedOut(git: Git, { branch, path }: Worktree): Promise<boolean> {
  const folder = await git.maybe("for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`);
  return Boolean(folder) && folder !== path;
}

/** Sets `ref` in the person's repository. The commit's date says when the job was discarded. */
export async function keepUnder(repository: JobRepository, ref: string, message: string): Promise<string> {
  const { worktree, own, shared } = repository;
  const published = (await tipOf(shared, worktree.branch)) ?? worktree.base;
  const git = isPrepared(worktree) ? own : shared;
  let [tree, parents] = [`${published}^{tree}`, [published]];
  if (isPrepared(worktree)) {
    await updateIndex(own, (await inventoryOf(repository)).uncommitted, "--add", "--remove", "--replace");
    tree = await own.run("write-tree");
    parents = [await own.run("rev-parse", "HEAD"), published, ...(await sideTipsOf(repository))];
  }
  const flags = [...new Set(parents)].flatMap((parent) => ["-p", parent]);
  const commit = await git.feed(message, ...IDENTITY, "commit-tree", "--no-gpg-sign", ...flags, tree);
  await fetchFrom(repository, worktree.path, shared, commit);
  await shared.run("update-ref", ref, commit);
  return commit;
}

/** The job's other branches, tags and stashes. A linked worktree of release 0.1.0 has none of its own. */
async function sideTipsOf({ own, worktree, isPrivate }: JobRepository): Promise<string[]> {
  if (!isPrivate) return [];
  const listed = await own.run("rev-list", "--no-walk", "--branches", "--tags");
  const stashes = await own.run("stash", "list", "--format=%H");
  const given = new Set(readNotes(worktree).tips);
  return `${listed}\n${stashes}`.split("\n").filter((commit) => commit && !given.has(commit));
}

/** Deletes the refs of the jobs that were discarded before this time. */
export async function expireDiscarded(folder: string, env: Env, beforeMs: number): Promise<void> {
  const git = gitIn(folder, env);
  const listed = (await git.maybe("for-each-ref", "--format=%(committerdate:unix) %(refname)", DISCARDED)) ?? "";
  for (const [seconds, ref] of listed.split("\n").map((line) => line.split(" ")))
    if (ref && Number(seconds) * 1000 <= beforeMs) await git.run("update-ref", "-d", ref);
}

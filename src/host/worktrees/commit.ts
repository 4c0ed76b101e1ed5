// Commits a job's work in its own repository. Each step can be run again after a crash.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BelayError } from "../../core/errors.ts";
import type { LeftOut } from "../../core/left-out.ts";
import { asRecords, type Git, recordsOf } from "../git.ts";
import { type Changed, sorterOf, statusOf } from "./changes.ts";
import { gitFolderAt } from "./clone.ts";
import { readNotes } from "./notes.ts";
import { gitlinksOf, type JobRepository, submodulesOf, tipOf } from "./repository.ts";

const PLACEHOLDER = ".belay-placeholder";

export interface Staged {
  tree: string;
  /** The tree differs from HEAD's, or a merge waits for its commit. */
  needsCommit: boolean;
  leftOut: LeftOut[];
  /** The secret files that the agent's own commits hold. */
  committedSecrets: string[];
}

/** Puts the job's work in the index, and nothing else. */
export async function stage(repository: JobRepository): Promise<Staged> {
  const { own } = repository;
  if ((await own.run("ls-files", "--unmerged")) !== "")
    throw new BelayError("git_failed", `A merge in ${repository.worktree.path} is in conflict. Resolve it first.`);
  const sort = await sorterOf(repository);
  const changed = (await statusWithNestedFiles(repository)).filter(({ state }) => state !== "ignored");
  const committed = (await addedByOwnCommits(repository)).map((path): Changed => ({ path, state: "new" }));
  const reasons = new Map([...changed, ...committed].map((each) => [each.path, sort(each)]));
  const pathsOf = (list: readonly Changed[], isWork: boolean): string[] =>
    list.map(({ path }) => path).filter((path) => (reasons.get(path) === undefined) === isWork);

  await update(own, pathsOf(changed, true), "--add", "--remove", "--replace");
  const isNew = ({ state }: Changed): boolean => state === "new";
  await update(own, pathsOf([...changed.filter(isNew), ...committed], false), "--force-remove");
  const untouched = pathsOf(
    changed.filter((each) => !isNew(each)),
    false,
  ).filter((path) => !committed.some((each) => each.path === path));
  if (untouched.length > 0)
    await own.feed(asRecords(untouched), "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul");

  const [tree, headTree] = await Promise.all([own.run("write-tree"), own.run("rev-parse", "HEAD^{tree}")]);
  const leftOut = new Map([...reasons.values()].flatMap((each) => (each ? [[each.path, each] as const] : [])));
  const isSecret = (path: string): boolean =>
    reasons.get(path)?.reason === "secret" || reasons.get(path)?.reason === "copied";
  return {
    tree,
    needsCommit: tree !== headTree || existsSync(join(gitFolderAt(repository.worktree.path), "MERGE_HEAD")),
    leftOut: [...leftOut.values()],
    committedSecrets: committed.map(({ path }) => path).filter(isSecret),
  };
}

/** Puts HEAD on the job's branch, wherever the agent left it. What that branch held gets another. */
export async function returnToBranch({ own, worktree }: JobRepository): Promise<void> {
  const ref = `refs/heads/${worktree.branch}`;
  if ((await own.maybe("symbolic-ref", "--quiet", "HEAD")) === ref) return;
  const tip = await tipOf(own, worktree.branch);
  if (tip && tip !== worktree.base && (await own.maybe("merge-base", "--is-ancestor", tip, "HEAD")) === null)
    await own.run("update-ref", `${ref}-${tip.slice(0, 8)}`, tip);
  await own.run("update-ref", ref, "HEAD");
  await own.run("symbolic-ref", "HEAD", ref);
}

/** The arguments of the `git commit` that takes its message from this file, or from stdin for `-`. */
export async function commitArguments({ own }: JobRepository, messageFile: string): Promise<string[]> {
  const isNamed = (await own.maybe("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")) !== null;
  const identity = isNamed ? [] : ["-c", "user.name=Belay", "-c", "user.email=belay@localhost"];
  // Signing may ask for a passphrase, and nobody is there to give it.
  const flags = ["--quiet", "--no-gpg-sign", "--allow-empty-message", "--cleanup=whitespace", `--file=${messageFile}`];
  return [...identity, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", ...flags];
}

/** Commits whatever is still uncommitted, without hooks, and gives the tip of the job's branch. */
export async function commitRest(
  repository: JobRepository,
  message: string,
): Promise<{ tip: string; leftOut: LeftOut[] }> {
  const { needsCommit, leftOut } = await stage(repository);
  await returnToBranch(repository);
  if (needsCommit) await repository.own.feed(message, ...(await commitArguments(repository, "-")));
  return { tip: await repository.own.run("rev-parse", "HEAD"), leftOut };
}

async function update(git: Git, paths: readonly string[], ...flags: string[]): Promise<void> {
  const input = asRecords(paths.map((path) => path.replace(/\/$/, "")));
  if (paths.length > 0) await git.feed(input, "update-index", ...flags, "-z", "--stdin");
}

/** The input of `git rev-list --stdin` for the commits of these tips that the job has made. */
export function ownCommits({ worktree }: JobRepository, tips: readonly string[]): string {
  return [...tips, ...readNotes(worktree).tips.map((tip) => `^${tip}`)].map((line) => `${line}\n`).join("");
}

async function addedByOwnCommits(repository: JobRepository): Promise<string[]> {
  const log = ["log", "--no-show-signature", "--no-renames", "--diff-filter=A", "--name-only", "-z", "--format="];
  const listing = await repository.own.feed(
    ownCommits(repository, ["HEAD"]),
    ...log,
    "--ignore-missing",
    "--stdin",
    "--not",
    "--remotes",
  );
  return [...new Set(recordsOf(listing))];
}

/**
 * A folder with its own `git init` would be committed as a pointer to a commit that nobody else has. Git looks inside it
 * as soon as the index has a path there.
 */
async function statusWithNestedFiles(repository: JobRepository): Promise<Changed[]> {
  const { own, worktree } = repository;
  const submodules = await submodulesOf(own, worktree.path);
  const inherited = async (path: string): Promise<boolean> =>
    (await own.run("ls-tree", worktree.base, "--", path)).startsWith("160000 ");
  for (const path of (await gitlinksOf(own)).keys())
    if (!submodules.has(path) && !(await inherited(path))) await update(own, [path], "--force-remove");

  const placeholders: string[] = [];
  for (;;) {
    const status = await statusOf(repository);
    const nested = status.filter(
      ({ path, state }) => state === "new" && path.endsWith("/") && !placeholders.includes(path + PLACEHOLDER),
    );
    if (nested.length === 0) {
      await update(own, placeholders, "--force-remove");
      return status.filter(({ path }) => !path.endsWith(PLACEHOLDER));
    }
    const empty = await own.run("hash-object", "-w", "--stdin");
    placeholders.push(...nested.map(({ path }) => path + PLACEHOLDER));
    await own.feed(
      asRecords(placeholders.map((path) => `100644 ${empty}\t${path}`)),
      "update-index",
      "-z",
      "--index-info",
    );
  }
}

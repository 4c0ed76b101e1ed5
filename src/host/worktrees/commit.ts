// Commits a job's work in its own repository. Each step can be run again after a crash.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BelayError } from "../../core/errors.ts";
import type { LeftOut } from "../../core/left-out.ts";
import { baselineOf, findLeftOut } from "./changes.ts";
import { gitFolderAt } from "./clone.ts";
import { findForbidden, versionsInOwnCommits } from "./history.ts";
import { asLines, quote } from "./names.ts";
import { submodulePartsOf, topPartOf } from "./parts.ts";
import { gitlinksOf, type JobRepository, submodulesOf, tipOf } from "./repository.ts";
import { type Changed, revealEdits, statusOf, updateIndex } from "./status.ts";

const PLACEHOLDER = ".belay-placeholder";

export interface Staged {
  tree: string;
  /** The tree differs from HEAD's, or a merge waits for its commit. */
  needsCommit: boolean;
  leftOut: LeftOut[];
  /** What the agent's own commits hold, and must not. */
  forbidden: LeftOut[];
  /** The paths of the work in submodules that no commit there holds. */
  uncommitted: string[];
}

/** Puts the job's work in the index, and nothing else. */
export async function stage(repository: JobRepository): Promise<Staged> {
  const { own } = repository;
  if ((await own.run("ls-files", "--unmerged")) !== "")
    throw new BelayError("git_failed", `A merge in ${repository.worktree.path} is in conflict. Resolve it first.`);
  const top = topPartOf(repository);
  await revealEdits(top);
  const changed = (await statusWithNestedFiles(repository)).filter(isNotIgnored);
  const submodules = await submodulePartsOf(repository);
  const inSubmodules = (await statusOf(submodules)).filter(isNotIgnored);
  const baseline = await baselineOf(repository, [top, ...submodules]);

  const versions = await versionsInOwnCommits(top, baseline.notes.tips);
  const forbidden = await findForbidden(baseline, own, versions);
  for (const part of submodules)
    forbidden.push(...(await findForbidden(baseline, part.git, await versionsInOwnCommits(part, baseline.notes.tips))));

  // A file that the agent has committed is still new to the project.
  const committed = new Set(versions.flatMap(({ path, isNew }) => (isNew ? path : [])));
  const all = [
    ...changed.filter(({ path }) => !committed.has(path)),
    ...[...committed].map((path): Changed => ({ path, state: "new" })),
  ];
  const reasons = await findLeftOut(baseline, [...all, ...inSubmodules]);
  const workIn = (changes: readonly Changed[]): string[] =>
    changes.flatMap(({ path }) => (reasons.has(path) ? [] : path));
  const leftOutOf = (wanted: Changed["state"]): string[] =>
    all.flatMap(({ path, state }) => (state === wanted && reasons.has(path) ? path : []));

  await updateIndex(own, workIn(changed), "--add", "--remove", "--replace");
  await updateIndex(own, leftOutOf("new"), "--force-remove");
  const untouched = leftOutOf("changed");
  if (untouched.length > 0) await own.feed(asLines(untouched.map(quote)), "reset", "--quiet", "--pathspec-from-file=-");

  const [tree, headTree] = await Promise.all([own.run("write-tree"), own.run("rev-parse", "HEAD^{tree}")]);
  const leftOut = new Map([...reasons.values()].map((each) => [each.path, each]));
  return {
    tree,
    needsCommit: tree !== headTree || existsSync(join(gitFolderAt(repository.worktree.path), "MERGE_HEAD")),
    leftOut: [...leftOut.values()],
    forbidden,
    uncommitted: workIn(inSubmodules),
  };
}

function isNotIgnored({ state }: Changed): boolean {
  return state !== "ignored";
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
    if (!submodules.has(path) && !(await inherited(path))) await updateIndex(own, [path], "--force-remove");

  const placeholders: string[] = [];
  for (;;) {
    const status = await statusOf([topPartOf(repository)]);
    const nested = status.filter(
      ({ path, state }) => state === "new" && path.endsWith("/") && !placeholders.includes(path + PLACEHOLDER),
    );
    if (nested.length === 0) {
      await updateIndex(own, placeholders, "--force-remove");
      return status.filter(({ path }) => !path.endsWith(PLACEHOLDER));
    }
    const empty = await own.run("hash-object", "-w", "--stdin");
    placeholders.push(...nested.map(({ path }) => path + PLACEHOLDER));
    const entries = placeholders.map((path) => `100644 ${empty}\t${quote(path)}`);
    await own.feed(asLines(entries), "update-index", "--index-info");
  }
}

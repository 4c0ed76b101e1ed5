// Finds the work that a job's commit would lack. Each finding is a sentence for the agent, with what to do.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { listOf } from "../../core/text.ts";
import { recordsOf } from "../git.ts";
import { gitFolderAt } from "./clone.ts";
import { ownCommits } from "./commit.ts";
import { readNotes } from "./notes.ts";
import { type JobRepository, submodulesOf } from "./repository.ts";

const UNDER_WAY = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase or `git am`",
  sequencer: "cherry-pick or revert",
};
const MAX_NAMED = 10;
const NOT_OTHERS = ["--ignore-missing", "--stdin", "--not", "--remotes", "--glob=refs/tags/discarded"];

/** What keeps the work from being staged at all. */
export async function findConflicts({ own, worktree }: JobRepository): Promise<string[]> {
  const unmerged = recordsOf(await own.raw("ls-files", "--unmerged", "-z")).map((entry) =>
    entry.slice(entry.indexOf("\t") + 1),
  );
  const underWay = Object.entries(UNDER_WAY).filter(([name]) => existsSync(join(gitFolderAt(worktree.path), name)));
  return [
    ...(unmerged.length > 0
      ? [
          `These files are in conflict: ${listOf([...new Set(unmerged)], MAX_NAMED)}. Resolve them, and \`git add\` them.`,
        ]
      : []),
    ...underWay.map(([, what]) => `A ${what} is under way. Finish it, or abort it.`),
  ];
}

/** What the staged `tree` lacks. `checkout` is the top of the person's. */
export async function findMissingWork(repository: JobRepository, tree: string, checkout: string): Promise<string[]> {
  return [
    ...(await findMarkers(repository, tree)),
    ...(await findLeftCommits(repository, tree)),
    ...(await findInSubmodules(repository, repository.worktree.path, checkout, "")),
  ];
}

/** A test's data may hold such markers too, so they count only once the job has merged something. */
async function findMarkers({ own, worktree }: JobRepository, tree: string): Promise<string[]> {
  const reflog = await own.run("log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD", "--");
  const isMerging = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"].some((name) =>
    existsSync(join(gitFolderAt(worktree.path), name)),
  );
  const hasMerged = isMerging || /^(commit \((merge|cherry-pick)\)|rebase|pull|revert)/m.test(reflog);
  const pattern = hasMerged ? "^<<<<<<< " : "^<<<<<<< Updated upstream";
  const search = ["diff-tree", "-r", "-z", "--name-only", "--no-textconv", "--pickaxe-regex", `-S${pattern}`];
  const files: string[] = [];
  for (const path of recordsOf(await own.raw(...search, worktree.base, tree)))
    if (await own.maybe("grep", "--no-textconv", "-l", "-e", pattern, tree, "--", path)) files.push(path);
  return files.length > 0 ? [`These files still have conflict markers: ${listOf(files, MAX_NAMED)}.`] : [];
}

/** The job's commits and stashes whose changes neither HEAD nor the staged `tree` has. */
export async function findLeftCommits(repository: JobRepository, tree: string): Promise<string[]> {
  const { own } = repository;
  const found: string[] = [];
  for (const { commit, name, wayOut } of await sideTips(repository)) {
    const input = ownCommits(repository, []);
    const range = ["--cherry-pick", "--right-only", "--no-merges", `HEAD...${commit}`];
    const [subject] = (
      await own.feed(input, "log", "--no-show-signature", "--format=%s", ...range, ...NOT_OTHERS)
    ).split("\n");
    if (!subject && name !== "the stash") continue;
    if (await holdsChangesOf(repository, tree, commit)) continue;
    const what = subject ? `the commit ${commit.slice(0, 8)} ("${subject}")` : commit.slice(0, 8);
    found.push(`Your work lacks ${what}, which is on ${name}. Bring it in or, if it is not wanted, run \`${wayOut}\`.`);
  }
  return found;
}

/** As after a squash, or `git stash apply`. Before git 2.38 this is never so. */
async function holdsChangesOf({ own }: JobRepository, tree: string, commit: string): Promise<boolean> {
  const identity = ["-c", "user.name=Belay", "-c", "user.email=belay@localhost"];
  const staged = await own.run(...identity, "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "staged", tree);
  // A stash keeps its untracked files in a third parent.
  const untracked = recordsOf((await own.maybe("ls-tree", "-r", "-z", "--name-only", `${commit}^3`)) ?? "");
  for (const path of untracked) if ((await own.maybe("cat-file", "-e", `${tree}:${path}`)) === null) return false;
  return (await own.maybe("merge-tree", "--write-tree", staged, commit)) === tree;
}

interface SideTip {
  commit: string;
  name: string;
  wayOut: string;
}

/** A branch that was deleted or reset is no side tip, since the agent has said that it does not want those commits. */
async function sideTips(repository: JobRepository): Promise<SideTip[]> {
  const { own, worktree, isPrivate } = repository;
  const lines = async (...args: string[]): Promise<string[][]> =>
    ((await own.maybe(...args)) ?? "").split("\n").flatMap((line) => (line ? [line.split(" ")] : []));
  const reflogOf = (ref: string): Promise<string[][]> =>
    lines("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--");
  const known = new Set([...readNotes(worktree).tips, await own.run("rev-parse", "HEAD")]);
  const tips: SideTip[] = [];

  const branches = await lines(
    "for-each-ref",
    "--format=%(objectname) %(refname:strip=2)",
    `refs/heads/${isPrivate ? "" : worktree.branch}`,
  );
  for (const [commit = "", branch = ""] of branches) {
    const isAnotherJobs = branch !== worktree.branch && /^belay\/[0-9a-f]{8}$/.test(branch);
    if (!isAnotherJobs) tips.push({ commit, name: `the branch ${branch}`, wayOut: `git branch -D ${branch}` });
  }
  for (const [commit = ""] of isPrivate ? await reflogOf("refs/stash") : [])
    tips.push({ commit, name: "the stash", wayOut: "git stash drop" });

  // Newest first. A checkout from a detached HEAD leaves the commit of the entry before it on no branch.
  const moves = await reflogOf("HEAD");
  for (const [at, [, action, , , from]] of moves.entries()) {
    const [commit = ""] = moves[at + 1] ?? [];
    const cameBack = moves.slice(0, at + 1).some(([later]) => later === commit);
    if (action === "checkout:" && from === commit && !cameBack)
      tips.push({ commit, name: "no branch", wayOut: `git tag discarded/${commit.slice(0, 8)} ${commit.slice(0, 8)}` });
  }
  return tips.filter(({ commit }) => !known.has(commit));
}

/** A commit holds only a pointer to a submodule's commit, so that commit must exist, and be one that the person can get. */
export async function findInSubmodules(
  repository: JobRepository,
  top: string,
  persons: string,
  prefix: string,
): Promise<string[]> {
  const found: string[] = [];
  for (const path of (await submodulesOf(repository.gitAt(top), top)).keys()) {
    const [folder, original, name] = [join(top, path), join(persons, path), prefix + path];
    if (!existsSync(join(folder, ".git"))) {
      if (existsSync(folder) && readdirSync(folder).length > 0)
        found.push(`${name} is a submodule that is not checked out, so the files in it cannot be committed.`);
      continue;
    }
    const git = repository.gitAt(folder);
    if ((await git.run("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")) !== "")
      found.push(`The submodule ${name} has changes that no commit holds. Commit them in the submodule, or undo them.`);
    const canReceive = repository.isPrivate && existsSync(join(original, ".git"));
    if (!canReceive && (await git.run("rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--tags")) !== "")
      found.push(
        `The submodule ${name} is at a commit that exists nowhere else, and Belay has no copy of it to put that in.`,
      );
    found.push(...(await findInSubmodules(repository, folder, original, `${name}/`)));
  }
  return found;
}

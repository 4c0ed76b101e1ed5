import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { GitState, Move, StashEntry } from "../../../core/git-state.ts";
import { ifReachable, modeOf, readRegularFile, statOf } from "../disk.ts";
import type { Objects } from "../objects.ts";
import type { Repository } from "../repository.ts";
import { readMarks } from "./marks.ts";
import type { RepositoryGit } from "./repository-git.ts";

/** Remote-tracking refs are left out: they say how the world is, which a rollback does not change. */
export const REF_FOLDERS = ["refs/heads", "refs/tags", "refs/notes", "refs/bisect"];

const SHARED_FILES = ["config", "info/exclude", "hooks"];
const OWN_FILES = `config.worktree info/sparse-checkout MERGE_HEAD MERGE_MSG MERGE_MODE SQUASH_MSG CHERRY_PICK_HEAD
  REVERT_HEAD REBASE_HEAD rebase-merge rebase-apply sequencer BISECT_START BISECT_LOG BISECT_TERMS BISECT_NAMES
  BISECT_EXPECTED_REV BISECT_ANCESTORS_OK`.split(/\s+/);
const MAX_FILE_BYTES = 4 * 2 ** 20;

/** Ends the entry of a file that `git add -N` has announced. */
export const INTENDED = " intended";

export async function readState(git: RepositoryGit, objects: Objects): Promise<GitState> {
  const format = "--format=%(objectname) %(refname) %(HEAD)";
  const rows = (await git.lines(["for-each-ref", format, ...REF_FOLDERS, "refs/stash"])).map((row) => row.split(" "));
  const { "refs/stash": hasStash, ...refs } = Object.fromEntries(rows.map(([object, name]) => [name, object]));
  const [tip, branch] = rows.find((row) => row[2] === "*") ?? [];
  const { head, commit } = tip && branch ? { head: branch, commit: tip } : await headWithoutBranch(git);
  const [staged, stash, marked] = await Promise.all([
    readStaged(git, commit),
    hasStash ? readStash(git) : [],
    readMarks(git),
  ]);
  // A sparse checkout marks most of a repository and seldom changes, so the marks are stored apart.
  const marks = Object.keys(marked).length > 0 ? await objects.putJson(marked) : undefined;
  const files: Record<string, string> = {};
  for (const name of stateFilesOf(git.repository)) {
    const file = fileIn(git.repository, name);
    const stats = statOf(file);
    const content = stats?.isFile() && stats.size <= MAX_FILE_BYTES && ifReachable(() => readRegularFile(file));
    if (stats && content) files[name] = `${modeOf(stats).toString(8)} ${await objects.put(content)}`;
  }
  return { gitDir: git.repository.gitDir, head, commit, refs, stash, staged, marks, files };
}

/** HEAD is detached, or its branch has no commit yet. */
async function headWithoutBranch(git: RepositoryGit): Promise<{ head: string; commit: string }> {
  const [branch] = await git.lines(["symbolic-ref", "--quiet", "HEAD"]).catch(() => []);
  if (branch) return { head: branch, commit: "" };
  const [commit = ""] = await git.lines(["rev-parse", "--verify", "HEAD"]);
  return { head: commit, commit };
}

async function readStash(git: RepositoryGit): Promise<StashEntry[]> {
  const lines = await git.lines([
    "log",
    "--walk-reflogs",
    "--no-show-signature",
    "--format=%H %gs",
    "refs/stash",
    "--",
  ]);
  return lines.reverse().map((line) => {
    const [commit = "", ...words] = line.split(" ");
    return { commit, message: words.join(" ") };
  });
}

async function readStaged(git: RepositoryGit, commit: string): Promise<GitState["staged"]> {
  const args = ["diff-index", "--cached", "--ignore-submodules=none", "-z", await treeOf(git, commit), "--"];
  const moves = await rawDiff(git, args);
  const isUnmerged = moves.some(({ status }) => status === "U");
  const unmerged = isUnmerged ? await readIndex(git, "--unmerged") : new Map<string, string>();
  const mayBeIntended = moves.some(({ after }) => isEmptyFile(after));
  const real = mayBeIntended ? await rawDiff(git, args.toSpliced(1, 0, "--ita-invisible-in-index")) : moves;
  const reallyStaged = new Map(real.map(({ name, after }) => [name, after]));
  return moves.map(({ name, before, after }) => {
    const entry = reallyStaged.get(name) === after ? after : after + INTENDED;
    return [name, before, unmerged.get(name) ?? entry];
  });
}

/** By SHA-1 or by SHA-256. */
function isEmptyFile(entry: string): boolean {
  return entry.includes(" e69de29bb2d1d6434b8b29ae775ad8c2") || entry.includes(" 473a0f4c3be8a93681a267e3b1e9a7dc");
}

async function treeOf(git: RepositoryGit, commit: string): Promise<string> {
  return commit || (await git.run(["hash-object", "-t", "tree", "--no-filters", "--stdin"], "")).trim();
}

/** How the files differ between two commits, as index entries. */
export async function movesOfFiles(git: RepositoryGit, before: string, after: string): Promise<Move[]> {
  if (before === after) return [];
  const trees = [await treeOf(git, before), await treeOf(git, after)];
  return rawDiff(git, ["diff-tree", "-r", "--ignore-submodules=none", "-z", ...trees]);
}

async function rawDiff(git: RepositoryGit, args: readonly string[]): Promise<(Move & { status: string })[]> {
  const records = await git.records(args);
  const entryOf = (mode = "", object = ""): string => (Number(mode) === 0 ? "" : `${mode} ${object} 0`);
  const moves: (Move & { status: string })[] = [];
  for (let at = 0; at < records.length; at += 2) {
    const [oldMode, newMode, oldObject, newObject, status = ""] = (records[at] ?? "").slice(1).split(" ");
    const name = records[at + 1] ?? "";
    moves.push({ name, before: entryOf(oldMode, oldObject), after: entryOf(newMode, newObject), status });
  }
  return moves;
}

async function readIndex(git: RepositoryGit, flag: string): Promise<Map<string, string>> {
  const entries = new Map<string, string>();
  for (const record of await git.records(["ls-files", flag, "-z"])) {
    const [entry, path] = [record.slice(0, record.indexOf("\t")), record.slice(record.indexOf("\t") + 1)];
    entries.set(path, entries.has(path) ? `${entries.get(path)}\n${entry}` : entry);
  }
  return entries;
}

/** The files that a stash took from the working tree. Its third parent, if any, holds the untracked ones. */
export async function filesInStash(git: RepositoryGit, commit: string): Promise<string[]> {
  const [base = "", , untracked = ""] = await git.lines(["rev-parse", `${commit}^@`]);
  const moves = [...(await movesOfFiles(git, base, commit)), ...(await movesOfFiles(git, "", untracked))];
  return moves.filter(({ after }) => after !== "").map(({ name }) => name);
}

/** A commit's files, as index entries. */
export async function filesOf(git: RepositoryGit, commit: string): Promise<Map<string, string>> {
  return new Map((await movesOfFiles(git, "", commit)).map(({ name, after }) => [name, after]));
}

export function fileIn({ gitDir, commonDir }: Repository, name: string): string {
  const isShared = SHARED_FILES.some((each) => name === each || name.startsWith(`${each}/`));
  return join(isShared ? commonDir : gitDir, name);
}

/** The names of the files and folders that are part of a state, and exist. */
export function stateFilesOf(repository: Repository, names = [...SHARED_FILES, ...OWN_FILES]): string[] {
  return names.flatMap((name) => {
    const stats = name.endsWith(".sample") ? undefined : statOf(fileIn(repository, name));
    if (!stats?.isDirectory()) return stats ? [name] : [];
    const inner = (ifReachable(() => readdirSync(fileIn(repository, name))) ?? []).map((each) => `${name}/${each}`);
    return [name, ...stateFilesOf(repository, inner.sort())];
  });
}

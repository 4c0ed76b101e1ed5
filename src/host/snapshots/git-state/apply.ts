import { chmodSync, mkdirSync, mkdtempSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Move, StashEntry } from "../../../core/git-state.ts";
import { makePrivateFolder } from "../../files.ts";
import { namesIn, statOf } from "../disk.ts";
import { encodePath, joinRecords } from "../names.ts";
import type { Objects } from "../objects.ts";
import { writeMarks } from "./marks.ts";
import type { GitPlan } from "./plan.ts";
import { fileIn, INTENDED } from "./read.ts";
import { asLines, RepositoryGit } from "./repository-git.ts";
import { writeSettings } from "./settings.ts";

const REASON = ["-m", "belay: rollback"];

/** The index goes first, so that a plan which is made afresh after a kill still sees HEAD as the job left it. */
export async function applyGit(
  git: RepositoryGit,
  objects: Objects,
  plan: GitPlan,
  stash: readonly StashEntry[],
): Promise<void> {
  for (const [name, commit] of plan.keptRefs) await git.run(["update-ref", name, commit]);
  if (plan.index.size > 0) await writeIndex(git, plan.index);
  // An entry that is written anew has lost its marks.
  if (plan.marks) await writeMarks(git, plan.marks);
  // Git cannot delete `a` and create `a/b` in one transaction.
  const deletions = plan.refs.filter(({ before }) => before === "");
  for (const moves of [deletions, plan.refs.filter((move) => !deletions.includes(move))]) {
    if (moves.length > 0)
      await git.run(["update-ref", ...REASON, "--no-deref", "--stdin"], asLines(moves.map(orderOf)));
  }
  if (plan.head?.startsWith("refs/")) await git.run(["symbolic-ref", ...REASON, "HEAD", plan.head]);
  else if (plan.head) await git.run(["update-ref", ...REASON, "--no-deref", "HEAD", plan.head]);
  if (plan.stash) await writeStash(git, stash, plan.stash);
  await writeSettings(git, plan.settings);
  for (const move of plan.files) await writeFile(git, objects, move);
}

/** Each names the value that must still be there, so that a ref which has just been moved is not overwritten. */
function orderOf({ name, before, after }: Move): string {
  if (before === "") return `delete ${name} ${after}`;
  return after === "" ? `create ${name} ${before}` : `update ${name} ${before} ${after}`;
}

async function writeIndex(git: RepositoryGit, writes: ReadonlyMap<string, string>): Promise<void> {
  const noObject = (await git.run(["hash-object", "--no-filters", "--stdin"], "")).trim().replace(/./g, "0");
  const removals = [...writes.keys()].map((path) => `0 ${noObject}\t${path}`);
  const staged = [...writes].filter(([, entry]) => entry !== "" && !entry.endsWith(INTENDED));
  const additions = staged.flatMap(([path, entry]) => entry.split("\n").map((line) => `${line}\t${path}`));
  await git.run(["update-index", "-z", "--index-info"], joinRecords([...removals, ...additions]));

  const intended = [...writes].flatMap(([path, entry]) => (entry.endsWith(INTENDED) ? path : []));
  if (intended.length > 0) await announce(git, intended);
}

/** `git add -N` needs the files, so it is shown empty ones. */
async function announce({ shadow, repository }: RepositoryGit, paths: readonly string[]): Promise<void> {
  makePrivateFolder(shadow.file("scratch"));
  const tree = mkdtempSync(`${shadow.file("scratch")}/`);
  try {
    for (const path of paths) {
      mkdirSync(encodePath(dirname(join(tree, path))), { recursive: true });
      writeFileSync(encodePath(join(tree, path)), "");
    }
    await new RepositoryGit(shadow, repository, tree).run([
      "add",
      "--intent-to-add",
      "--force",
      "--ignore-removal",
      ".",
    ]);
  } finally {
    rmSync(tree, { recursive: true, force: true });
  }
}

/** Git adds only at the top. Entries that must move up are added again before they are dropped, so a kill loses none. */
async function writeStash(
  git: RepositoryGit,
  current: readonly StashEntry[],
  wanted: readonly StashEntry[],
): Promise<void> {
  const stash = [...current];
  async function drop(at: number): Promise<void> {
    const entry = `refs/stash@{${stash.length - 1 - at}}`;
    await git.run(
      stash.length > 1 ? ["reflog", "delete", "--rewrite", "--updateref", entry] : ["update-ref", "-d", "refs/stash"],
    );
    stash.splice(at, 1);
  }
  for (let at = stash.length - 1; at >= 0; at--) {
    if (!wanted.some(({ commit }) => commit === stash[at]?.commit)) await drop(at);
  }
  const from = wanted.findIndex(({ commit }, at) => commit !== stash[at]?.commit);
  if (from < 0) return;
  const displaced = stash.length - from;
  for (const entry of wanted.slice(from)) {
    await git.run(["update-ref", "--create-reflog", "-m", entry.message || "WIP", "refs/stash", entry.commit]);
    stash.push(entry);
  }
  for (let left = displaced; left > 0; left--) await drop(from);
}

async function writeFile({ repository }: RepositoryGit, objects: Objects, { name, before }: Move): Promise<void> {
  const file = fileIn(repository, name);
  const [mode, hash] = before.split(" ");
  if (mode && hash) {
    mkdirSync(dirname(file), { recursive: true });
    // This is how git itself writes, so the two cannot overwrite each other.
    await objects.writeTo(hash, `${file}.lock`);
    chmodSync(`${file}.lock`, Number.parseInt(mode, 8));
    renameSync(`${file}.lock`, file);
    return;
  }
  rmSync(file, { force: true });
  // Even an empty `rebase-merge` says that a rebase is under way.
  const folder = dirname(file);
  if (/^(rebase-|sequencer)/.test(name) && statOf(folder) && namesIn(folder).length === 0) rmdirSync(folder);
}

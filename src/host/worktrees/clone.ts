// Makes a job's own repository. It is put together by hand, because `git clone` would turn the person's branches into
// remote ones, and drop their remotes and settings.
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Worktree } from "../../core/job.ts";
import { latestCommitOf } from "../../core/landing.ts";
import { ORIGIN_FILE, type Origin, parseOrigin } from "../../core/origin.ts";
import { readIfPresent } from "../files.ts";
import { type Git, gitIn } from "../git.ts";
import { copyHooks } from "./hooks.ts";
import { fetchFrom, hasCommit } from "./publish.ts";
import { type Ref, refsOf, writeRefs } from "./refs.ts";
import { type JobRepository, submodulesOf } from "./repository.ts";
import { type Setting, settingsFileOf, settingsToCopy } from "./settings.ts";

const COPIED_FILES = ["info/exclude", "info/attributes", "shallow"];
const COPIED_REFS = ["refs/heads", "refs/tags", "refs/remotes", "refs/notes"];

export interface Cloned {
  /** The commits that were there before the job. It starts from the first. */
  tips: string[];
  emptySubmodules: string[];
}

/** An `unpinned` clone is short-lived, and gets no branch in the person's repository. */
export async function createClone(repository: JobRepository, project: string, pin?: "unpinned"): Promise<Cloned> {
  const { worktree, shared } = repository;
  const { path, branch, gitFolder } = worktree;
  const [source, checkout] = [topOf(worktree.source), checkoutOf(worktree)];
  const [refs, settings] = await Promise.all([
    refsOf(shared, COPIED_REFS),
    settingsToCopy(personsGit(repository, checkout), checkout),
  ]);

  const tipIn = (name: string | null): string | undefined =>
    refs.find((ref) => ref.name === `refs/heads/${name}`)?.object;
  // `belay gc` removes the branch of a job that was done, which may be taken up again.
  const latest = latestCommitOf(worktree);
  const earlierWork = latest && (await hasCommit(shared, latest)) ? latest : undefined;
  const start = tipIn(branch) ?? earlierWork ?? tipIn(worktree.follows) ?? worktree.base;
  if (checkout !== source) await fetchFrom(repository, source, shared, start);
  const own = { name: `refs/heads/${branch}`, object: start, target: "" };
  const all = [...refs.filter(({ name }) => name !== own.name), own];
  writeRepository(path, gitFolder, { head: `ref: ${own.name}`, refs: all, settings, sparse: sparseFileOf(checkout) });
  writeFileSync(join(path, ORIGIN_FILE), JSON.stringify({ project, checkout, gitFolder } satisfies Origin));
  // This branch keeps what the job borrows safe from the person's `git gc`.
  await Promise.all([pin ?? tipIn(branch) ?? shared.run("update-ref", own.name, start, ""), checkOut(repository.own)]);
  copyOwnHooks(path, gitFolder, checkout);
  const { tips, emptySubmodules } = await fillSubmodules(repository, path, checkout);
  return { tips: [...new Set([start, ...all.map(({ object }) => object), ...tips])], emptySubmodules };
}

/** The checkout may have gone since the job was submitted, as when it was a worktree of the person's. */
function personsGit({ env, shared }: JobRepository, checkout: string): Git {
  return existsSync(join(checkout, ".git")) ? gitIn(checkout, env) : shared;
}

/** The top of the person's checkout. The source of a child is its parent's repository, which names that. */
export function checkoutOf(worktree: Pick<Worktree, "source">): string {
  const source = topOf(worktree.source);
  return parseOrigin(readIfPresent(join(source, ORIGIN_FILE)))?.checkout ?? source;
}

/** Null outside a repository. The name `.git` alone proves nothing, as Codex's sandbox leaves empty ones about. */
export function checkoutAround(folder: string): string | null {
  if (existsSync(join(gitFolderAt(folder), "HEAD"))) return folder;
  return dirname(folder) === folder ? null : checkoutAround(dirname(folder));
}

export function topOf(folder: string): string {
  return checkoutAround(folder) ?? folder;
}

/** Each that the person has checked out borrows from their copy. Those that lack their commit there stay empty. */
async function fillSubmodules(repository: JobRepository, top: string, persons: string): Promise<Cloned> {
  const empty: string[] = [];
  let tips: string[] = [];
  for (const [path, commit] of await submodulesOf(repository.gitAt(top), top)) {
    const [folder, original] = [join(top, path), join(persons, path)];
    const git = gitIn(original, repository.env);
    const found =
      existsSync(join(original, ".git")) && (await git.maybe("rev-parse", "--git-common-dir", `${commit}^{commit}`));
    if (!found) {
      empty.push(path);
      continue;
    }
    const gitFolder = realpathSync(resolve(original, found.split("\n")[0] ?? ""));
    const [refs, settings] = await Promise.all([refsOf(git, COPIED_REFS), settingsToCopy(git, original)]);
    writeRepository(folder, gitFolder, { head: commit, refs, settings, sparse: sparseFileOf(original) });
    await checkOut(repository.gitAt(folder));
    copyOwnHooks(folder, gitFolder, original);
    const inner = await fillSubmodules(repository, folder, original);
    empty.push(...inner.emptySubmodules.map((each) => `${path}/${each}`));
    tips = [...tips, commit, ...refs.map(({ object }) => object), ...inner.tips];
  }
  return { tips, emptySubmodules: empty };
}

function copyOwnHooks(top: string, lender: string, checkout: string): void {
  copyHooks({ original: join(lender, "hooks"), copy: join(top, ".git/hooks") }, { original: checkout, copy: top });
}

interface Contents {
  head: string;
  refs: readonly Ref[];
  settings: readonly Setting[];
  sparse: string | null;
}

/** It borrows objects, and shares no file: a hard link would let the job damage the person's copy. */
function writeRepository(top: string, lender: string, { head, refs, settings, sparse }: Contents): void {
  const write = (name: string, text: string): void => {
    mkdirSync(dirname(join(top, ".git", name)), { recursive: true });
    writeFileSync(join(top, ".git", name), text);
  };
  mkdirSync(join(top, ".git/info"), { recursive: true });
  write("objects/info/alternates", `${join(lender, "objects")}\n`);
  writeRefs(join(top, ".git"), refs);
  // A commit holds only pointers to what Git LFS stores, so those files must end up in the person's repository.
  const lfs: Setting[] = existsSync(join(lender, "lfs")) ? [["lfs.storage", join(lender, "lfs")]] : [];
  write("config", settingsFileOf([...lfs, ...settings, ["core.bare", "false"], ["core.logallrefupdates", "true"]]));
  if (sparse !== null) write("info/sparse-checkout", sparse);
  for (const name of COPIED_FILES.filter((each) => existsSync(join(lender, each))))
    cpSync(join(lender, name), join(top, ".git", name), { dereference: true });
  write("HEAD", `${head}\n`);
}

function sparseFileOf(checkout: string): string | null {
  return readIfPresent(join(gitFolderAt(checkout), "info/sparse-checkout"));
}

/** In a linked worktree or a submodule, `.git` is a file that names the folder. */
export function gitFolderAt(top: string): string {
  const dotGit = join(top, ".git");
  if (!statSync(dotGit, { throwIfNoEntry: false })?.isFile()) return dotGit;
  return resolve(
    top,
    readFileSync(dotGit, "utf8")
      .replace(/^gitdir:/, "")
      .trim(),
  );
}

function checkOut(git: Git): Promise<string> {
  return git.run("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD");
}

// Brings a job's commit into the person's repository.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BelayError } from "../../core/errors.ts";
import { shellQuote } from "../../core/text.ts";
import { type Git, gitIn } from "../git.ts";
import { type JobRepository, submodulesOf, tipOf } from "./repository.ts";

/** Sets the person's `belay/<id>`, but never over a commit that they have made on it, nor under their feet. */
export async function publish(repository: JobRepository, checkout: string, commit: string): Promise<void> {
  const { worktree, shared } = repository;
  const { branch } = worktree;
  const tip = await tipOf(shared, branch);
  if (tip === commit) return;
  await fetchFrom(repository, worktree.path, shared, commit);
  await publishSubmodules(repository, worktree.path, checkout);
  const isOwn = tip === null || tip === worktree.commit || tip === worktree.base;
  if (!isOwn && (await shared.maybe("merge-base", "--is-ancestor", tip, commit)) === null)
    throw refusal(repository, "has commits that the job did not make", `git branch -m ${branch} ${branch}-mine`);
  if ((await shared.run("worktree", "list", "--porcelain")).split("\n").includes(`branch refs/heads/${branch}`))
    throw refusal(repository, "is checked out", "git switch -");
  await shared.run("update-ref", "-m", "belay: the job's work", `refs/heads/${branch}`, commit, tip ?? "");
}

function refusal({ worktree }: JobRepository, why: string, fix: string): BelayError {
  const problem = `The branch ${worktree.branch} ${why}, so Belay did not move it. The work is in ${worktree.path}.`;
  return new BelayError("git_failed", `${problem} Free the branch, as with \`${fix}\`, and try again.`);
}

/** With all of its history and files, some of which `git gc` may have pruned. */
export async function hasCommit(git: Git, commit: string): Promise<boolean> {
  return (await git.maybe("rev-list", "--objects", "--quiet", commit, "--not", "--all")) !== null;
}

/** The half of the fetch that reads the job's repository runs in the sandbox, and the other half checks what it sends. */
export async function fetchFrom({ sandbox }: JobRepository, from: string, into: Git, commit: string): Promise<void> {
  if (await hasCommit(into, commit)) return;
  const settings = ["fetch.fsckObjects=true", "protocol.file.allow=always", "protocol.version=2"];
  const uploadPack = [...sandbox, "git", "upload-pack"].map(shellQuote).join(" ");
  const quietly = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"];
  await into.run(
    ...settings.flatMap((each) => ["-c", each]),
    "fetch",
    ...quietly,
    `--upload-pack=${uploadPack}`,
    from,
    commit,
  );
}

/** A commit that the job made in a submodule gets a branch of the same name in the person's copy of that submodule. */
async function publishSubmodules(repository: JobRepository, top: string, persons: string): Promise<void> {
  for (const [path, commit] of await submodulesOf(repository.gitAt(top), top)) {
    const [folder, original] = [join(top, path), join(persons, path)];
    if (![folder, original].every((each) => existsSync(join(each, ".git")))) continue;
    const git = gitIn(original, repository.env);
    if ((await git.maybe("rev-list", "--max-count=1", commit, "--not", "--all")) === "") continue;
    await fetchFrom(repository, folder, git, commit);
    await git.run("update-ref", `refs/heads/${repository.worktree.branch}`, commit);
    await publishSubmodules(repository, folder, original);
  }
}

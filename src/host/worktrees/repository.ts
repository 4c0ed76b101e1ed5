import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Worktree } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import { ORIGIN_FILE } from "../../core/origin.ts";
import { type Git, gitIn, recordsOf } from "../git.ts";

/** One job's folder, with the two gits that Belay needs for it. */
export class JobRepository {
  readonly worktree: Worktree;
  readonly env: Env;
  readonly sandbox: readonly string[];
  /** In the job's repository. */
  readonly own: Git;
  /** In the person's. */
  readonly shared: Git;

  /** `env` and `sandbox` are the job's own, since git may run a filter that the job has set up. */
  constructor(worktree: Worktree, env: Env, sandbox: readonly string[]) {
    this.worktree = worktree;
    this.env = env;
    this.sandbox = sandbox;
    this.own = this.gitAt(worktree.path);
    this.shared = gitIn(worktree.gitFolder, env, { isGitFolder: true });
  }

  /** False for a job of release 0.1.0, whose linked worktree shares its refs and objects with the person's checkout. */
  get isPrivate(): boolean {
    return existsSync(join(this.worktree.path, ORIGIN_FILE));
  }

  gitAt(folder: string): Git {
    return gitIn(folder, this.env, { sandbox: this.sandbox });
  }
}

export function tipOf(git: Git, branch: string): Promise<string | null> {
  return git.maybe("rev-parse", "--verify", "--quiet", `refs/heads/${branch}`);
}

/** The entries of the index that point at another repository's commit, by path. */
export async function gitlinksOf(git: Git): Promise<Map<string, string>> {
  const links = recordsOf(await git.raw("ls-files", "--stage", "-z")).filter((entry) => entry.startsWith("160000 "));
  return new Map(links.map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry.split(" ")[1] ?? ""]));
}

/** Those that `.gitmodules` lists, with their commits. */
export async function submodulesOf(git: Git, top: string): Promise<Map<string, string>> {
  if (!existsSync(join(top, ".gitmodules"))) return new Map();
  const listed = await git.maybe("config", "--file", ".gitmodules", "-z", "--get-regexp", "^submodule\\..*\\.path$");
  const paths = new Set(recordsOf(listed ?? "").map((record) => record.slice(record.indexOf("\n") + 1)));
  return new Map([...(await gitlinksOf(git))].filter(([path]) => paths.has(path)));
}

// The repositories in a job's folder: its own, and those of its submodules. The same rules hold in each.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../git.ts";
import { readNotes } from "./notes.ts";
import { type JobRepository, submodulesOf } from "./repository.ts";

export interface Part {
  git: Git;
  folder: string;
  /** Its path from the top of the job's folder, ending in `/`. It is empty for the job's own repository. */
  prefix: string;
  /** The commit that the job started from. */
  start: string;
}

export function topPartOf({ own, worktree }: JobRepository): Part {
  const [start = worktree.base] = readNotes(worktree).tips;
  return { git: own, folder: worktree.path, prefix: "", start };
}

/** The submodules that are checked out, at any depth. */
export async function submodulePartsOf(repository: JobRepository, parent = topPartOf(repository)): Promise<Part[]> {
  const parts: Part[] = [];
  for (const path of (await submodulesOf(parent.git, parent.folder)).keys()) {
    const folder = join(parent.folder, path);
    if (!existsSync(join(folder, ".git"))) continue;
    const git = repository.gitAt(folder);
    const recorded = await parent.git.maybe("rev-parse", "--verify", "--quiet", `${parent.start}:${path}`);
    const start = recorded && (await git.maybe("rev-parse", "--verify", "--quiet", `${recorded}^{commit}`));
    const part = { git, folder, prefix: `${parent.prefix}${path}/`, start: start ?? "HEAD" };
    parts.push(part, ...(await submodulePartsOf(repository, part)));
  }
  return parts;
}

export async function partsOf(repository: JobRepository): Promise<Part[]> {
  return [topPartOf(repository), ...(await submodulePartsOf(repository))];
}

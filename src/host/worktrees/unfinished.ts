// Finds the work that a job's commit would lack. Each finding is a sentence for the agent, with what to do.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describeLeftOut } from "../../core/left-out.ts";
import { listOf } from "../../core/text.ts";
import { recordsOf } from "../git.ts";
import { gitFolderAt } from "./clone.ts";
import type { Staged } from "./commit.ts";
import { findLeftCommits } from "./left-commits.ts";
import { findMarkedFiles } from "./markers.ts";
import { type Part, partsOf } from "./parts.ts";
import { type JobRepository, submodulesOf } from "./repository.ts";

const UNDER_WAY = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase or `git am`",
  sequencer: "cherry-pick or revert",
};
const MAX_NAMED = 10;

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

/** What is wrong with the staged work. `checkout` is the top of the person's. */
export async function findMissingWork(repository: JobRepository, staged: Staged, checkout: string): Promise<string[]> {
  const parts = await partsOf(repository);
  const found: string[] = [];
  for (const part of parts) {
    const tree = part.prefix ? await part.git.run("rev-parse", "HEAD^{tree}") : staged.tree;
    const marked = await findMarkedFiles(part, tree);
    if (marked.length > 0) {
      const ifMeant = "If a file is meant to show them, give it `conflict-marker-size=32` in .gitattributes.";
      found.push(`These files still have conflict markers: ${listOf(marked, MAX_NAMED)}. ${ifMeant}`);
    }
    found.push(...(await findLeftCommits(repository, part, tree)));
    found.push(...(await findLostSubmodules(repository, part, checkout)));
  }
  const ownerOf = (path: string): string | undefined => parts.findLast(({ prefix }) => path.startsWith(prefix))?.prefix;
  for (const prefix of new Set(staged.uncommitted.map(ownerOf))) {
    const advice = "Commit them in the submodule, or undo them.";
    found.push(`The submodule ${prefix?.slice(0, -1)} has changes that no commit holds. ${advice}`);
  }
  if (staged.forbidden.length > 0) {
    const files = listOf(staged.forbidden.map(describeLeftOut), MAX_NAMED);
    found.push(`Your commits hold ${files}, which must stay out of git. Rewrite them without it.`);
  }
  return found;
}

/** A commit holds only a pointer to a submodule's commit, so that commit must exist, and be one that the person can get. */
export async function findLostSubmodules(repository: JobRepository, part: Part, checkout: string): Promise<string[]> {
  const found: string[] = [];
  for (const path of (await submodulesOf(part.git, part.folder)).keys()) {
    const [folder, name] = [join(part.folder, path), part.prefix + path];
    if (!existsSync(join(folder, ".git"))) {
      if (existsSync(folder) && readdirSync(folder).length > 0)
        found.push(`${name} is a submodule that is not checked out, so the files in it cannot be committed.`);
      continue;
    }
    const git = repository.gitAt(folder);
    const canReceive = repository.isPrivate && existsSync(join(checkout, name, ".git"));
    if (!canReceive && (await git.run("rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--tags")) !== "")
      found.push(
        `The submodule ${name} is at a commit that exists nowhere else, and Belay has no copy of it to put that in.`,
      );
  }
  return found;
}

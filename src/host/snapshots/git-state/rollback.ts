// Takes back git's state in every repository that some spans changed.
import { join, resolve } from "node:path";
import { GIT_STATE, type GitOutcome, type GitState, namesOfChanges } from "../../../core/git-state.ts";
import { repositoryAt } from "../repository.ts";
import type { Span } from "../spans.ts";
import type { Entry, SnapshotId, Trees } from "../trees.ts";
import { applyGit } from "./apply.ts";
import { type GitChange, type GitChoices, type GitPlan, GitPlanner } from "./plan.ts";
import { readState } from "./read.ts";
import { RepositoryGit } from "./repository-git.ts";
import { copiesOfStaged } from "./staged-copies.ts";

export interface GitRollback {
  outcomes: GitOutcome[];
  uncertain: string[];
  /** The hashes of git's files that may hold a person's work, each with a path for its copy. */
  copies: { path: string; hash: string }[];
}

/**
 * With `apply`, it also carries the plans out. Each repository is read just before it is planned, since a linked
 * worktree shares its refs with another.
 */
export async function rollBackGit(
  trees: Trees,
  spans: readonly Span[],
  choices: Omit<GitChoices, "folder">,
  apply: boolean,
): Promise<GitRollback> {
  const all: GitRollback = { outcomes: [], uncertain: [], copies: [] };
  for (const [top, changes] of await changesByRepository(trees, spans)) {
    const repository = repositoryAt(resolve(trees.shadow.workspace, top));
    const folder = join(top, GIT_STATE);
    if (!repository || changes.some(({ before }) => before.gitDir !== repository.gitDir)) {
      all.outcomes.push({ path: folder, action: "keep", detail: "", reason: "changed" });
      continue;
    }
    const git = new RepositoryGit(trees.shadow, repository);
    const now = await readState(git, trees.objects);
    const plan: GitPlan = await new GitPlanner(git, trees.objects, changes, now, { ...choices, folder }).run();
    if (apply) await applyGit(git, trees.objects, plan, now.stash);
    all.outcomes.push(...plan.outcomes);
    all.uncertain.push(...plan.uncertain);
    // The copies are made from the first plan, before anything changes.
    const staged = apply ? [] : await copiesOfStaged(git, trees.objects, changes, plan.index);
    for (const { name, value } of [...plan.copies, ...staged])
      all.copies.push({
        path: join(top.replaceAll("..", "up"), "git", name),
        hash: value.slice(value.indexOf(" ") + 1),
      });
  }
  return all;
}

/** The net changes of the spans, in words. */
export async function gitChangesOf(trees: Trees, spans: readonly Span[]): Promise<string[]> {
  return [...(await changesByRepository(trees, spans)).values()].flatMap((changes) => {
    const [first, last] = [changes[0], changes.at(-1)];
    return first && last ? namesOfChanges(first.before, last.after) : [];
  });
}

async function changesByRepository(trees: Trees, spans: readonly Span[]): Promise<Map<string, GitChange[]>> {
  const statesOf = async (id: SnapshotId) => new Map(Object.entries((await trees.open(id)).git ?? {}));
  const found = new Map<string, GitChange[]>();
  for (const span of spans) {
    const files = await trees.open(span.before);
    const later = await statesOf(span.after);
    for (const [top, earlier] of await statesOf(span.before)) {
      const hash = later.get(top);
      if (hash === undefined || hash === earlier) continue;
      const before = await trees.objects.getJson<GitState>(earlier);
      const after = await trees.objects.getJson<GitState>(hash);
      const isUncertain = span.named !== undefined && !span.named.includes(GIT_STATE);
      const wasUncovered = (path: string): Promise<boolean> => isUncovered(trees, files, join(top, path));
      const change = { before, after, isUncertain, wasUncovered };
      if (before.gitDir === after.gitDir) found.set(top, [...(found.get(top) ?? []), change]);
    }
  }
  return found;
}

async function isUncovered(trees: Trees, files: Entry, path: string): Promise<boolean> {
  const inside = trees.shadow.relative(resolve(trees.shadow.workspace, path));
  if (inside === undefined) return true;
  const entry = await trees.find(files, inside);
  return entry.kind === "uncovered" || (entry.kind === "file" && entry.unsaved !== undefined);
}

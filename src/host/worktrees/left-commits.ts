// Finds the commits and stashes that a job has made, and that its branch lacks.
import { shellLine } from "../../core/text.ts";
import type { Git } from "../git.ts";
import { asLines } from "./names.ts";
import { preparedAtMs, readNotes } from "./notes.ts";
import type { Part } from "./parts.ts";
import type { JobRepository } from "./repository.ts";

const NOT_OTHERS = ["--ignore-missing", "--stdin", "--not", "--remotes", "--glob=refs/tags/discarded"];
const STASH = "the stash";

/** A sentence for the agent about each whose changes neither HEAD nor `tree` has. */
export async function findLeftCommits(repository: JobRepository, part: Part, tree: string): Promise<string[]> {
  const { git, prefix } = part;
  const { tips } = readNotes(repository.worktree);
  const known = new Set([...tips, await git.run("rev-parse", "HEAD")]);
  const others = asLines(tips.map((tip) => `^${tip}`));
  const command = prefix ? `git -C ${shellLine([prefix])}` : "git";
  const found: string[] = [];
  for (const { commit, name, wayOut } of await sideTips(repository, part, known)) {
    const range = ["--cherry-pick", "--right-only", "--no-merges", `HEAD...${commit}`];
    const subjects = await git.feed(others, "log", "--no-show-signature", "--format=%s", ...range, ...NOT_OTHERS);
    const [subject] = subjects.split("\n");
    if (!subject && name !== STASH) continue;
    if (await holdsChangesOf(git, tree, commit)) continue;
    const what = subject ? `the commit ${commit.slice(0, 8)} ("${subject}")` : commit.slice(0, 8);
    const where = prefix ? `${name} in the submodule ${prefix}` : name;
    const advice = `Bring it in or, if it is not wanted, run \`${command} ${wayOut}\`.`;
    found.push(`Your work lacks ${what}, which is on ${where}. ${advice}`);
  }
  return found;
}

/** As after a squash, or `git stash apply`. Before git 2.38 this is never so. */
async function holdsChangesOf(git: Git, tree: string, commit: string): Promise<boolean> {
  // A stash keeps its untracked files in a third parent.
  const lacksUntracked = await git.maybe(
    "diff-tree",
    "-r",
    "--name-only",
    "--diff-filter=a",
    `${commit}^3`,
    tree,
    "--",
  );
  if (lacksUntracked) return false;
  const identity = ["-c", "user.name=Belay", "-c", "user.email=belay@localhost"];
  const staged = await git.run(...identity, "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "staged", tree);
  return (await git.maybe("merge-tree", "--write-tree", staged, commit)) === tree;
}

interface SideTip {
  commit: string;
  name: string;
  /** The arguments of the git command that gives it up. */
  wayOut: string;
}

/** A branch that was deleted or reset is no side tip, since the agent has said that it does not want those commits. */
async function sideTips(repository: JobRepository, part: Part, known: ReadonlySet<string>): Promise<SideTip[]> {
  const { worktree } = repository;
  const { git } = part;
  const ownsRefs = repository.isPrivate || part.prefix !== "";
  const lines = async (...args: string[]): Promise<string[][]> =>
    ((await git.maybe(...args)) ?? "").split("\n").flatMap((line) => (line ? [line.trim().split(" ")] : []));
  const reflogOf = (ref: string): Promise<string[][]> =>
    lines("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--");
  const refsIn = async (folder: string): Promise<string[][]> => {
    const refs = await lines("for-each-ref", "--format=%(objectname) %(refname:strip=2) %(*objectname)", folder);
    return refs.filter(([object = ""]) => !known.has(object));
  };
  const tips: SideTip[] = [];

  for (const [commit = "", branch = ""] of await refsIn(`refs/heads/${ownsRefs ? "" : worktree.branch}`)) {
    const isAnotherJobs = branch !== worktree.branch && /^belay\/[0-9a-f]{8}$/.test(branch);
    if (!isAnotherJobs) tips.push({ commit, name: `the branch ${branch}`, wayOut: `branch -D ${branch}` });
  }
  for (const [commit = ""] of ownsRefs ? await reflogOf("refs/stash") : [])
    tips.push({ commit, name: STASH, wayOut: "stash drop" });

  const moves = await reflogOf("HEAD");
  // A tag that was fetched may be on no branch either, but its commit is not one that was made here, or since the start.
  const made = new Set(moves.flatMap(([commit = "", action = ""]) => (action.startsWith("commit") ? commit : [])));
  const since = `--max-age=${Math.floor(preparedAtMs(worktree) / 1000)}`;
  const tags = ownsRefs ? await refsIn("refs/tags/") : [];
  for (const [commit = ""] of tags.length > 0 ? await lines("rev-list", since, "--tags") : []) made.add(commit);
  for (const [object = "", tag = "", commit = object] of tags)
    if (made.has(commit)) tips.push({ commit, name: `the tag ${tag}`, wayOut: `tag -d ${tag}` });

  // Newest first. A checkout from a detached HEAD leaves the commit of the entry before it on no branch.
  for (const [at, [, action, , , from]] of moves.entries()) {
    const [commit = ""] = moves[at + 1] ?? [];
    const cameBack = moves.slice(0, at + 1).some(([later]) => later === commit);
    const wasOnlyVisited = moves.every(([each, how = ""]) => each !== commit || /^(checkout|clone):/.test(how));
    if (action === "checkout:" && from === commit && !cameBack && !wasOnlyVisited)
      tips.push({ commit, name: "no branch", wayOut: `tag discarded/${commit.slice(0, 8)} ${commit.slice(0, 8)}` });
  }
  return tips.filter(({ commit }) => !known.has(commit));
}

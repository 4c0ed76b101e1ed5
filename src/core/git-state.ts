// Git's state as a snapshot holds it, and what a rollback is to do with it.

export interface StashEntry {
  commit: string;
  message: string;
}

/** One repository. An index entry is its lines of `git ls-files --stage` without the path, or empty for none. */
export interface GitState {
  /** Its folder, by which a repository is told from another that has taken its place. */
  gitDir: string;
  /** The name of a branch, or a commit if HEAD is detached. */
  head: string;
  /** Empty before the first commit. */
  commit: string;
  refs: Record<string, string>;
  /** Oldest first. */
  stash: StashEntry[];
  /** The paths at which the index differs from HEAD. */
  staged: [path: string, committed: string, entry: string][];
  /** The hash of the index's skip-worktree and assume-unchanged marks, if it has any. */
  marks?: string | undefined;
  /** Settings, hooks and the records of a merge or rebase under way, each as its mode and hash. */
  files: Record<string, string>;
}

/** Stands for all of git's state in a list of the paths that a call named. */
export const GIT_STATE = ".git";

/** One change to something with a name, such as a ref. An empty value means that there is no such thing. */
export interface Move {
  name: string;
  before: string;
  after: string;
}

export interface Run extends Move {
  /** Someone else changed it between two of the job's changes. `before` is then what they left. */
  isInterrupted: boolean;
}

/** Why a rollback leaves a part of git's state as it is. */
export type GitConflict =
  "changed" | "edited_between" | "pushed" | "checked_out" | "not_saved" | "spared" | "only_copy";

/** What a rollback does to one part of git's state. */
export interface GitOutcome {
  /** As if it were a path in the workspace: `.git/refs/heads/main`, `.git/HEAD`, `.git/index`, `.git/config`. */
  path: string;
  action: "restore" | "remove" | "keep";
  /** What it goes back to, or what it is, in a few words. */
  detail: string;
  reason?: GitConflict;
  /** A ref that goes on holding the commits, because they may be a person's. */
  kept_as?: string;
}

export function movesBetween(before: Record<string, string>, after: Record<string, string>): Move[] {
  const names = new Set([...Object.keys(before), ...Object.keys(after)]);
  const moves = [...names].map((name) => ({ name, before: valueIn(before, name), after: valueIn(after, name) }));
  return moves.filter((move) => move.before !== move.after);
}

/** What a person would call each of their branches, tags and stashes that has changed. Belay's own branches are left out. */
export function namesOfChanges(before: GitState, after: GitState): string[] {
  const refs = movesBetween(before.refs, after.refs).filter(
    ({ name }) => !/^refs\/heads\/belay\/[0-9a-f]{8}$/.test(name),
  );
  const stashOf = ({ stash }: GitState): string => stash.map(({ commit }) => commit).join();
  return [
    ...refs.map((move) => move.name.replace(/^refs\/\w+\//, "") + (move.after ? "" : " (deleted)")),
    ...(before.head === after.head ? [] : ["HEAD"]),
    ...(stashOf(before) === stashOf(after) ? [] : ["the stash"]),
  ];
}

export function valueIn(values: Record<string, string>, name: string): string {
  return Object.hasOwn(values, name) ? (values[name] ?? "") : "";
}

/** The last unbroken run of each name's moves, which are given oldest first. One that ends where it began is left out. */
export function lastRuns<M extends Move>(moves: readonly M[]): (M & Run)[] {
  const history = new Map<string, M[]>();
  for (const move of moves) {
    const runs = history.get(move.name) ?? [];
    const last = runs.at(-1)?.after === move.before ? runs.pop() : undefined;
    const run = last ? { ...last, after: move.after } : move;
    if (run.before !== run.after) runs.push(run);
    history.set(move.name, runs);
  }
  return [...history.values()].flatMap((runs) =>
    runs.slice(-1).map((run) => ({ ...run, isInterrupted: runs.length > 1 })),
  );
}

/** The stash without what the job added, and with what it dropped back in its old place. */
export function stashAfterRollback(
  current: readonly StashEntry[],
  earlier: readonly (readonly StashEntry[])[],
  { added, dropped }: { added: ReadonlySet<string>; dropped: ReadonlySet<string> },
): StashEntry[] {
  const stash = current.filter(({ commit }) => !added.has(commit));
  const placeOf = (entry: StashEntry): number => stash.findIndex(({ commit }) => commit === entry.commit);
  for (const list of earlier) {
    let next = 0;
    for (const entry of list) {
      if (placeOf(entry) < 0 && dropped.has(entry.commit)) stash.splice(next, 0, entry);
      if (placeOf(entry) >= 0) next = placeOf(entry) + 1;
    }
  }
  return stash;
}

export interface IndexMove extends Move {
  /** `before` was not staged, but merely what HEAD had. */
  wasClean: boolean;
}

/** How the index changed between two states. `committed` is how HEAD's files did. */
export function indexMoves(before: GitState, after: GitState, committed: readonly Move[]): Move[] {
  const byPath = ({ staged }: GitState) => new Map(staged.map(([path, head, entry]) => [path, { head, entry }]));
  const [was, is] = [byPath(before), byPath(after)];
  const inCommits = new Map(committed.map((move) => [move.name, move]));
  return [...new Set([...was.keys(), ...is.keys(), ...inCommits.keys()])].flatMap((name) => {
    const unchanged = (was.get(name) ?? is.get(name))?.head ?? "";
    const head = inCommits.get(name) ?? { before: unchanged, after: unchanged };
    const move = { name, before: was.get(name)?.entry ?? head.before, after: is.get(name)?.entry ?? head.after };
    return move.before === move.after ? [] : [move];
  });
}

/** The index's marks after a rollback, the paths at which they change, and those that someone else has marked since. */
export function planMarks(
  runs: readonly Move[],
  now: Record<string, string>,
): { marks: Record<string, string>; changed: string[]; conflicts: string[] } {
  const differing = runs.filter(({ name, before }) => valueIn(now, name) !== before);
  const isUntouched = ({ name, after }: Move): boolean => valueIn(now, name) === after;
  const undone = differing.filter(isUntouched);
  return {
    marks: { ...now, ...Object.fromEntries(undone.map(({ name, before }) => [name, before])) },
    changed: undone.map(({ name }) => name),
    conflicts: differing.filter((run) => !isUntouched(run)).map(({ name }) => name),
  };
}

type Entries = ReadonlyMap<string, string>;

/**
 * The index entries to write, and the paths at which someone else has staged something since. What was not staged
 * before the job is not staged afterwards, also if HEAD cannot go back.
 */
export function planIndex(
  runs: readonly IndexMove[],
  now: { index: Entries; head: Entries; finalHead: Entries },
): { writes: Map<string, string>; conflicts: string[] } {
  const plan = { writes: new Map<string, string>(), conflicts: [] as string[] };
  for (const { name, before, after, wasClean } of runs) {
    const current = now.index.get(name) ?? "";
    const wanted = wasClean ? (now.finalHead.get(name) ?? "") : before;
    if (current === wanted) continue;
    if (current === after || (wasClean && current === (now.head.get(name) ?? ""))) plan.writes.set(name, wanted);
    else plan.conflicts.push(name);
  }
  return plan;
}

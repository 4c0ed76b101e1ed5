// Works out how to take one repository back, by the rule that holds for files: a part goes back only if it is still as
// the job left it.
import { isWithin } from "../../../core/edits.ts";
import {
  type GitConflict,
  type GitOutcome,
  type GitState,
  type IndexMove,
  indexMoves,
  lastRuns,
  type Move,
  movesBetween,
  planIndex,
  planMarks,
  type Run,
  type StashEntry,
  stashAfterRollback,
  valueIn,
} from "../../../core/git-state.ts";
import { plural } from "../../../core/text.ts";
import type { Objects } from "../objects.ts";
import { type Marks, marksIn } from "./marks.ts";
import { blobsOf, Packs } from "./packs.ts";
import { filesInStash, filesOf, movesOfFiles } from "./read.ts";
import { asLines, type RepositoryGit } from "./repository-git.ts";
import { planSettings, type Settings } from "./settings.ts";

const JOB_BRANCH = /^refs\/heads\/belay\/[0-9a-f]{8}$/;

/** What one operation did to the repository. */
export interface GitChange {
  before: GitState;
  after: GitState;
  /** It happened during a script, and so may have been a person's doing. */
  isUncertain: boolean;
  /** Whether the snapshot from before it could not bring back this file of the repository. */
  wasUncovered(path: string): Promise<boolean>;
}

export interface GitChoices {
  /** The folder of the repository's pseudo-paths, such as `.git` or `vendor/.git`. */
  folder: string;
  spared: ReadonlySet<string>;
  /** Some file will not go back, so a stash that the job made may hold the only copy of a person's edit. */
  keepsStashes: boolean;
  /** A commit that was pushed since this time stays. */
  pushedSinceMs: number | undefined;
  /** Where refs to commits that may be a person's are kept. */
  keptRefs: string;
}

export class GitPlan {
  readonly outcomes: GitOutcome[] = [];
  readonly uncertain: string[] = [];
  /** With `before` as the value to write, and `after` as the one that must still be there. */
  readonly refs: Move[] = [];
  readonly files: Move[] = [];
  readonly keptRefs = new Map<string, string>();
  head: string | undefined;
  index = new Map<string, string>();
  /** All of the index's marks, if the index is to change. */
  marks: Marks | undefined;
  stash: StashEntry[] | undefined;
  settings: Settings = new Map();
  /** Versions of git's files that may be a person's. */
  readonly copies: { name: string; value: string }[] = [];
}

export class GitPlanner {
  readonly #git: RepositoryGit;
  readonly #objects: Objects;
  readonly #packs: Packs;
  readonly #changes: readonly GitChange[];
  readonly #now: GitState;
  readonly #choices: GitChoices;
  readonly #plan = new GitPlan();

  constructor(git: RepositoryGit, objects: Objects, changes: readonly GitChange[], now: GitState, choices: GitChoices) {
    this.#git = git;
    this.#objects = objects;
    this.#packs = new Packs(git, objects.folder);
    this.#changes = changes;
    this.#now = now;
    this.#choices = choices;
  }

  async run(): Promise<GitPlan> {
    const refRuns = this.#runsOf(({ refs }) => refs);
    const head = await this.#planHead(refRuns);
    await this.#planRefs(refRuns, head);
    const moved = this.#plan.refs.find(({ name }) => name === head);
    await this.#planIndex(isBranch(head) ? (moved?.before ?? valueIn(this.#now.refs, head)) : head);
    await this.#planStash();
    await this.#planFiles();
    return this.#plan;
  }

  /** Gives where HEAD will point. */
  async #planHead(refRuns: readonly Run[]): Promise<string> {
    const { head, refs } = this.#now;
    const [run] = this.#runsOf((state) => ({ HEAD: state.head }));
    if (!run || run.before === head) return head;
    const hadCommit = this.#changes.some(({ before }) => before.head === run.before && before.commit !== "");
    const comesBack = refRuns.some(({ name, before }) => name === run.before && before !== "");
    const isGone = isBranch(run.before) && hadCommit && !valueIn(refs, run.before) && !comesBack;
    const needed = isBranch(run.before) ? refRuns.find(({ name }) => name === run.before)?.before : run.before;
    const conflict = isGone ? "changed" : await this.#conflictOf(run, head, needed ? [needed] : []);
    const outcome = this.#decide(run, conflict, `back to ${shortly(run.before)}`);
    if (!outcome) return head;
    if (!isBranch(head)) await this.#keepIfUncertain(run, head, outcome);
    this.#plan.head = run.before;
    return run.before;
  }

  async #planRefs(runs: readonly Run[], head: string): Promise<void> {
    const worktrees = runs.length > 0 ? await this.#git.lines(["worktree", "list", "--porcelain"]) : [];
    const usersOf = (name: string): number => worktrees.filter((line) => line === `branch ${name}`).length;
    const isPersonsChoice = head === this.#now.head && head !== this.#changes.at(-1)?.after.head;
    for (const run of runs) {
      const { name, before } = run;
      const current = valueIn(this.#now.refs, name);
      // Belay itself makes and moves the branches of other jobs, also while this job's scripts run.
      if (current === before || (JOB_BRANCH.test(name) && run.after !== "" && this.#isUncertain(name))) continue;
      const isElsewhere = usersOf(name) > (name === this.#now.head ? 1 : 0);
      const isInUse = isElsewhere || (name === head && (isPersonsChoice || (before === "" && !this.#wasUnborn(name))));
      let conflict = await this.#conflictOf(run, current, before ? [before] : []);
      if (!conflict && (await this.#isPushed(run))) conflict = "pushed";
      if (!conflict && isInUse) conflict = "checked_out";
      const outcome = this.#decide(run, conflict, before ? `back to ${shortly(before)}` : `was ${shortly(current)}`);
      if (!outcome) continue;
      this.#plan.refs.push(run);
      await this.#keepIfUncertain(run, current, outcome);
    }
  }

  async #planIndex(finalCommit: string): Promise<void> {
    const entries = await this.#planEntries(finalCommit);
    const marked = await this.#planMarks();
    const conflicts = new Set([...entries.conflicts, ...marked.conflicts]);
    const changed = new Set([...entries.writes.keys(), ...marked.changed]);
    const run = { name: "index", before: "index", after: "", isInterrupted: false };
    if (conflicts.size > 0) this.#decide(run, "changed", plural(conflicts.size, "path"));
    if (changed.size === 0) return;
    const isSaved = await this.#packs.bringBack([...entries.writes.values()].flatMap(blobsOf));
    const conflict = this.#isSpared("index") ? "spared" : isSaved ? undefined : "not_saved";
    if (!this.#decide(run, conflict, plural(changed.size, "path"))) return;
    this.#plan.index = entries.writes;
    this.#plan.marks = marked.marks;
  }

  async #planMarks(): Promise<ReturnType<typeof planMarks>> {
    const read = (state: GitState): Promise<Marks> => marksIn(this.#objects, state);
    const moves: Move[][] = [];
    for (const { before, after } of this.#changes) {
      if (before.marks !== after.marks) moves.push(movesBetween(await read(before), await read(after)));
    }
    return planMarks(lastRuns(moves.flat()), await read(this.#now));
  }

  async #planEntries(finalCommit: string): Promise<ReturnType<typeof planIndex>> {
    const moves: IndexMove[] = [];
    // What a person had staged may be in one of the job's commits by the time that its entry first changes.
    const staged = new Set<string>();
    for (const { before, after } of this.#changes) {
      for (const [path, , entry] of before.staged) staged.add(`${entry}\t${path}`);
      const commits = [before.commit, after.commit].filter(Boolean);
      if (before.commit !== after.commit && !(await this.#packs.bringBack(commits))) continue;
      for (const move of indexMoves(before, after, await movesOfFiles(this.#git, before.commit, after.commit)))
        moves.push({ ...move, wasClean: !staged.has(`${move.before}\t${move.name}`) });
    }
    const runs: IndexMove[] = lastRuns(moves);
    // Whatever else differs between the two commits follows HEAD, unless it was staged.
    const settled = new Set(runs.map(({ name }) => name));
    for (const state of [this.#now, ...this.#changes.slice(0, 1).map(({ before }) => before)])
      for (const [path] of state.staged) settled.add(path);
    for (const { name, before, after } of await movesOfFiles(this.#git, finalCommit, this.#now.commit))
      if (!settled.has(name)) runs.push({ name, before, after, wasClean: true });
    if (runs.length === 0) return { writes: new Map(), conflicts: [] };

    const [head, finalHead] = await Promise.all([
      filesOf(this.#git, this.#now.commit),
      filesOf(this.#git, finalCommit),
    ]);
    const index = new Map([...head, ...this.#now.staged.map(([path, , entry]) => [path, entry] as const)]);
    return planIndex(runs, { index, head, finalHead });
  }

  async #planStash(): Promise<void> {
    const byCommit = ({ stash }: GitState): Record<string, string> =>
      Object.fromEntries(stash.map(({ commit, message }) => [commit, message || commit]));
    const [added, dropped] = [new Set<string>(), new Set<string>()];
    for (const { name: commit, before, after } of this.#runsOf(byCommit)) {
      if (Boolean(before) === Boolean(valueIn(byCommit(this.#now), commit))) continue;
      const run = { name: "refs/stash", before, after, isInterrupted: false };
      let conflict = await this.#conflictOf(run, after, before ? [commit] : []);
      if (!before && (await this.#mayBeOnlyCopy(commit))) conflict ??= "only_copy";
      const outcome = this.#decide(run, conflict, before || after);
      if (!outcome) continue;
      (before ? dropped : added).add(commit);
      if (!before) await this.#keepIfUncertain(run, commit, outcome);
    }
    const earlier = this.#changes.map(({ before }) => before.stash);
    if (added.size + dropped.size > 0)
      this.#plan.stash = stashAfterRollback(this.#now.stash, earlier, { added, dropped });
  }

  /** A stash that the job made may hold a file that the rollback does not bring back. */
  async #mayBeOnlyCopy(stash: string): Promise<boolean> {
    if (this.#choices.keepsStashes) return true;
    const made = this.#changes.find(({ after }) => after.stash.some(({ commit }) => commit === stash));
    for (const path of await filesInStash(this.#git, stash)) if (await made?.wasUncovered(path)) return true;
    return false;
  }

  async #planFiles(): Promise<void> {
    for (const run of this.#runsOf(({ files }) => files)) {
      const current = valueIn(this.#now.files, run.name);
      if (current === run.before) continue;
      const conflict = await this.#conflictOf(run, current, []);
      if (run.name === "config" && conflict !== "spared" && (conflict || run.isInterrupted)) await this.#planSettings();
      else if (this.#decide(run, conflict, "")) this.#plan.files.push(run);
      else continue;
      if (current && this.#isUncertain(run.name)) this.#plan.copies.push({ name: run.name, value: current });
    }
  }

  /** Someone else has changed the file too, so it is taken back one setting at a time. */
  async #planSettings(): Promise<void> {
    const { writes, conflicts } = await planSettings(this.#git.shadow, this.#objects, this.#changes, this.#now);
    const run = { name: "config", before: "config", after: "", isInterrupted: false };
    if (conflicts > 0) this.#decide(run, "changed", plural(conflicts, "setting"));
    if (writes.size > 0) this.#decide(run, undefined, plural(writes.size, "setting"));
    this.#plan.settings = writes;
  }

  #runsOf(part: (state: GitState) => Record<string, string>): Run[] {
    return lastRuns(this.#changes.flatMap(({ before, after }) => movesBetween(part(before), part(after))));
  }

  async #conflictOf(run: Run, current: string, needed: readonly string[]): Promise<GitConflict | undefined> {
    if (this.#isSpared(run.name)) return "spared";
    if (current !== run.after) return "changed";
    return needed.length === 0 || (await this.#packs.bringBack(needed)) ? undefined : "not_saved";
  }

  /** Notes the outcome, and gives it if the part is to go back. */
  #decide(run: Run, conflict: GitConflict | undefined, detail: string): GitOutcome | undefined {
    const path = `${this.#choices.folder}/${run.name}`;
    const outcome: GitOutcome = { path, action: conflict ? "keep" : run.before ? "restore" : "remove", detail };
    const reason = conflict ?? (run.isInterrupted ? "edited_between" : undefined);
    if (reason) outcome.reason = reason;
    this.#plan.outcomes.push(outcome);
    if (!conflict && this.#isUncertain(run.name)) this.#plan.uncertain.push(path);
    return conflict ? undefined : outcome;
  }

  #isSpared(name: string): boolean {
    return isWithin(`${this.#choices.folder}/${name}`, this.#choices.spared);
  }

  #isUncertain(name: string): boolean {
    const partOf = ({ head, refs, files, stash, staged }: GitState): string =>
      JSON.stringify(valueIn({ ...files, ...refs, HEAD: head }, name) || { "refs/stash": stash, index: staged }[name]);
    return this.#changes.some(({ before, after, isUncertain }) => isUncertain && partOf(before) !== partOf(after));
  }

  #wasUnborn(branch: string): boolean {
    return this.#changes.some(({ before }) => before.head === branch && before.commit === "");
  }

  /** A commit that was merely fetched is on a remote too, so only the reflog can tell that this one was pushed. */
  async #isPushed({ name, before, after }: Run): Promise<boolean> {
    const { pushedSinceMs } = this.#choices;
    if (pushedSinceMs === undefined || after === "" || !isBranch(name)) return false;
    const log = [
      "log",
      "--walk-reflogs",
      "--no-show-signature",
      "--date=unix",
      "--format=%H %gd %gs",
      "--remotes",
      "--",
    ];
    const pushed = (await this.#git.lines(log).catch(() => [])).flatMap((line) => {
      const [, commit = "", seconds] = /^(\w+) \S+@\{(\d+)\} update by push$/.exec(line) ?? [];
      return Number(seconds) >= Math.floor(pushedSinceMs / 1000) ? [commit] : [];
    });
    if (pushed.length === 0) return false;
    const old = before ? [before] : Object.values(this.#changes[0]?.before.refs ?? {});
    return (await this.#countOnlyIn(after, [...old, ...pushed])) < (await this.#countOnlyIn(after, old));
  }

  async #keepIfUncertain(run: Run, commit: string, outcome: GitOutcome): Promise<void> {
    if (commit === "" || !this.#isUncertain(run.name)) return;
    const old = Object.values(this.#changes[0]?.before.refs ?? {});
    if ((await this.#countOnlyIn(commit, old, "--not", "--remotes")) === 0) return;
    outcome.kept_as = `${this.#choices.keptRefs}/${commit.slice(0, 12)}`;
    this.#plan.keptRefs.set(outcome.kept_as, commit);
  }

  async #countOnlyIn(commit: string, others: readonly string[], ...more: string[]): Promise<number> {
    const input = asLines([commit, ...others.map((other) => `^${other}`)]);
    return Number(await this.#git.run(["rev-list", "--count", "--ignore-missing", "--stdin", ...more], input));
  }
}

function isBranch(head: string): boolean {
  return head.startsWith("refs/heads/");
}

function shortly(value: string): string {
  return isBranch(value) ? value.slice("refs/heads/".length) : value.slice(0, 8);
}

// Replays commits on another commit without any checkout, so that nothing has to be undone if they conflict.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BelayError } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";
import { type Git, gitIn, recordsOf, withScratchObjects } from "../git.ts";

/** A person's repository, and the checkout whose settings and attributes apply. */
export interface Repository {
  gitFolder: string;
  checkout: string;
}

/** The commits that lead to `tip`, without those of the target and of `excluded`. */
export interface Change {
  tip: string;
  excluded: readonly string[];
  /** For the one commit that stands for them all. */
  message: string;
}

/** A commit to be written. `source` is the commit that it repeats, or null if it stands for the whole change. */
export interface Step {
  tree: string;
  source: string | null;
}

/** The `tree` of a conflict has conflict markers in its files. A change with no `steps` is there already. */
export type Replayed = { type: "conflict"; paths: string[]; tree: string } | { type: "clean"; steps: Step[] };

const STAND_IN = { name: "Belay", email: "belay@localhost" };

export class Replayer {
  readonly git: Git;
  readonly #gitWith: (env: Env) => Git;
  #identity: Promise<Env> | undefined;

  /** `sandbox` is for a repository whose settings a job may have written. */
  constructor({ gitFolder, checkout }: Repository, env: Env, sandbox: readonly string[] = []) {
    const isGitFolder = !existsSync(join(checkout, ".git"));
    this.#gitWith = (more) => gitIn(isGitFolder ? gitFolder : checkout, { ...env, ...more }, { sandbox, isGitFolder });
    this.git = this.#gitWith({});
  }

  async replay(onto: string, change: Change, squash: boolean): Promise<Replayed> {
    const { tip, excluded } = change;
    const ontoTree = await this.git.run("rev-parse", `${onto}^{tree}`);
    // With the excluded commits as parents too, git takes the change to begin after them.
    const whole = await this.#merge(await this.#standIn(ontoTree, [onto, ...excluded]), tip);
    if (whole.paths.length > 0) return { type: "conflict", ...whole };
    if (whole.tree === ontoTree) return { type: "clean", steps: [] };
    const steps = squash ? null : await this.#oneByOne(onto, change);
    return { type: "clean", steps: steps?.at(-1)?.tree === whole.tree ? steps : [{ tree: whole.tree, source: null }] };
  }

  /** Returns the last commit. Unless it is to be signed, a commit that needs no change keeps its id. */
  async write(onto: string, steps: readonly Step[], change: Change, sign = false): Promise<string> {
    let parent = onto;
    for (const { tree, source } of steps) {
      const format = "--format=%P%x00%T%x00%an%x00%ae%x00%aI%x00%B";
      const fields = await this.git.raw(
        "log",
        "-1",
        "--no-show-signature",
        "--encoding=UTF-8",
        format,
        source ?? change.tip,
      );
      const [parents, sourceTree, name, email, date, message = ""] = fields.split("\0");
      if (source && !sign && parents === parent && sourceTree === tree) {
        parent = source;
        continue;
      }
      const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
      const git = this.#gitWith({ ...(await this.#committer()), ...(source && author) });
      const text = `${(source ? message : change.message).trimEnd()}\n`;
      parent = await git.feed(text, "commit-tree", sign ? "-S" : "--no-gpg-sign", "-p", parent, tree);
    }
    return parent;
  }

  /** The change that leads from the files of one commit to those of another. */
  async changeBetween(from: string, to: string, message: string): Promise<Change> {
    return { tip: await this.#standIn(`${to}^{tree}`, [from]), excluded: [from], message };
  }

  async signs(): Promise<boolean> {
    return (await this.git.maybe("config", "--type=bool", "commit.gpgSign")) === "true";
  }

  async pathsBetween(from: string, to: string): Promise<string[]> {
    return recordsOf(await this.git.raw("diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to));
  }

  async isAncestor(commit: string, of: string): Promise<boolean> {
    return (await this.git.maybe("merge-base", "--is-ancestor", commit, of)) !== null;
  }

  /** Null if the change has merges in it, or if one of its commits conflicts although the whole does not. */
  async #oneByOne(onto: string, { tip, excluded }: Change): Promise<Step[] | null> {
    const listed = await this.git.run("rev-list", "--reverse", "--parents", tip, "--not", onto, ...excluded);
    const steps: Step[] = [];
    let tree = await this.git.run("rev-parse", `${onto}^{tree}`);
    for (const [source = "", parent, ...others] of listed.split("\n").map((line) => line.split(" "))) {
      if (!parent || others.length > 0) return null;
      const merged = await this.#merge(await this.#standIn(tree, [parent]), source);
      if (merged.paths.length > 0) return null;
      if (merged.tree !== tree) steps.push({ tree: merged.tree, source });
      tree = merged.tree;
    }
    return steps;
  }

  async #merge(ours: string, theirs: string): Promise<{ tree: string; paths: string[] }> {
    const ran = await this.git.attempt(
      "merge-tree",
      "--write-tree",
      "--name-only",
      "--no-messages",
      "-z",
      ours,
      theirs,
    );
    const [tree, ...paths] = recordsOf(ran?.stdout ?? "");
    if (tree) return { tree, paths: [...new Set(paths.filter(Boolean))] };
    const isTooOld = /usage: git merge-tree|unknown rev/.test(ran?.stderr ?? "");
    const why = isTooOld ? "That needs git 2.38 or later. Upgrade git." : ran?.stderr;
    throw new BelayError("git_failed", `git could not merge ${theirs.slice(0, 8)}. ${why}`);
  }

  /** A commit that only serves as one side of a merge. */
  #standIn(tree: string, parents: readonly string[]): Promise<string> {
    const flags = [...new Set(parents)].flatMap((parent) => ["-p", parent]);
    return this.#gitWith(identityOf(STAND_IN)).feed("", "commit-tree", "--no-gpg-sign", ...flags, tree);
  }

  #committer(): Promise<Env> {
    const named = (): Promise<string | null> =>
      this.git.maybe("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT");
    this.#identity ??= named().then((identity) => (identity ? {} : identityOf(STAND_IN)));
    return this.#identity;
  }
}

function identityOf({ name, email }: typeof STAND_IN): Env {
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** For looking only: the repository stays as it is. */
export function withTrialReplayer<T>(
  repository: Repository,
  env: Env,
  sandbox: readonly string[],
  work: (replayer: Replayer) => Promise<T>,
): Promise<T> {
  return withScratchObjects(repository.gitFolder, env, (scratch) => work(new Replayer(repository, scratch, sandbox)));
}

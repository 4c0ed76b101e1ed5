// The branch that work lands on, and the checkout that has it, if any.
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { lineage, TOP } from "../../core/edits.ts";
import { BelayError } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";
import { oneLine } from "../../core/text.ts";
import { readIfPresent } from "../files.ts";
import { type Git, gitIn, LOCATORS, recordsOf } from "../git.ts";
import { runBriefly } from "../processes/run.ts";
import { gitFolderAt } from "../worktrees/clone.ts";

const MOVE_TIMEOUT_MS = 30 * 60_000;
const UNFINISHED = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

/**
 * Moves the branch if it still is where it was, and then its checkout's files. If those cannot follow, the branch goes
 * back. This is one process, so that it runs to its end even if Belay is killed.
 */
const MOVE = `trap '' HUP INT TERM PIPE
ref=$1 before=$2 after=$3 follows=$4
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor= "$@"; }
git update-ref -m "belay: land" "$ref" "$after" "$before" || exit
[ -z "$follows" ] && exit
git update-index -q --refresh
git read-tree -m -u "$before" "$after" && exit
git update-ref -m "belay: the files could not follow" "$ref" "$before" "$after"
exit 1`;

export class Target {
  readonly name: string;
  readonly #folder: string;
  readonly #env: Env;
  readonly #sandbox: readonly string[];
  readonly #git: Git;

  /** `folder` is any checkout of the repository. `sandbox` is for a job's own. */
  constructor(name: string, folder: string, env: Env, sandbox: readonly string[] = []) {
    this.name = name;
    this.#folder = folder;
    this.#env = env;
    this.#sandbox = sandbox;
    this.#git = this.#gitAt(folder);
  }

  async tip(): Promise<string> {
    const tip = await this.#git.maybe("rev-parse", "--verify", "--quiet", `${this.#ref}^{commit}`);
    if (tip) return tip;
    throw new BelayError("bad_usage", `There is no branch ${this.name} in ${this.#folder}. Name one with --into.`);
  }

  /** Of these paths, those in which the target's checkout has work that no commit holds. */
  async overlapWith(paths: readonly string[]): Promise<string[]> {
    const checkout = await this.#checkout();
    if (checkout === null) return [];
    const git = this.#gitAt(checkout);
    const status = await git.raw(
      "status",
      "--porcelain",
      "-z",
      "--no-renames",
      "--untracked-files=no",
      "--ignore-submodules=dirty",
    );
    const edited = new Set(recordsOf(status).map((entry) => entry.slice(3)));
    const entries = recordsOf(await git.raw("ls-files", "-z", "-v"));
    const tracked = new Set(entries.map((entry) => entry.slice(2)));
    // `git status` does not look at a file that is marked skip-worktree or assume-unchanged.
    const unwatched = new Set(entries.filter((entry) => !entry.startsWith("H")).map((entry) => entry.slice(2)));
    for (const path of paths.filter((each) => unwatched.has(each) && existsSync(join(checkout, each))))
      if ((await git.maybe("hash-object", "--", path)) !== (await git.maybe("rev-parse", `:0:${path}`)))
        edited.add(path);
    const trackedFolders = new Set([...tracked].flatMap((path) => lineage(path).slice(1)));
    // Git would overwrite an ignored file without a word.
    const isInTheWay = (path: string, isLast: boolean): boolean => {
      const stats = tracked.has(path) || trackedFolders.has(path) ? undefined : statOf(join(checkout, path));
      return stats !== undefined && (isLast || !stats.isDirectory());
    };
    return paths.filter(
      (path) => edited.has(path) || lineage(path).some((each) => each !== TOP && isInTheWay(each, each === path)),
    );
  }

  /** False if the branch is no longer at `before`. Nothing has changed then. */
  async move(before: string, after: string): Promise<boolean> {
    const checkout = await this.#checkout();
    const words = ["sh", "-c", MOVE, "belay", this.#ref, before, after, checkout === null ? "" : "yes"];
    const options = { env: { ...this.#env, ...LOCATORS }, cwd: checkout ?? this.#folder, timeoutMs: MOVE_TIMEOUT_MS };
    const ran = await runBriefly([...this.#sandbox, ...words], options);
    if (ran?.ok) return true;
    if ((await this.tip()) !== before) return false;
    const why = oneLine(ran?.stderr ?? "", 400);
    throw new BelayError(
      "git_failed",
      `${this.name} could not be moved, and is as it was: ${why} Mend that, and land again.`,
    );
  }

  /** After a power cut, the branch may have moved without its files. Where they have followed, this changes nothing. */
  async finishMove(before: string, after: string): Promise<void> {
    const checkout = await this.#checkout();
    if (checkout === null || (await this.tip()) !== after) return;
    const git = this.#gitAt(checkout);
    await git.maybe("update-index", "-q", "--refresh");
    await git.maybe("read-tree", "-m", "-u", before, after);
  }

  get #ref(): string {
    return `refs/heads/${this.name}`;
  }

  /** Refuses while a merge or a rebase is under way on the branch, which moving it would spoil. */
  async #checkout(): Promise<string | null> {
    const entries = (await this.#git.raw("worktree", "list", "--porcelain", "-z"))
      .split("\0\0")
      .map((each) => each.split("\0"));
    for (const [first = "", ...lines] of entries) {
      const folder = first.slice("worktree ".length);
      if (!folder || !existsSync(join(folder, ".git"))) continue;
      const own = (name: string): string => join(gitFolderAt(folder), name);
      const isCheckedOut = lines.includes(`branch ${this.#ref}`);
      const isRebased = ["rebase-merge", "rebase-apply"].some(
        (name) => readIfPresent(own(`${name}/head-name`))?.trim() === this.#ref,
      );
      if (isRebased || (isCheckedOut && UNFINISHED.some((name) => existsSync(own(name)))))
        throw new BelayError(
          "refused",
          `A merge or rebase of ${this.name} is under way in ${folder}. Finish it, and land again.`,
        );
      if (isCheckedOut) return folder;
    }
    return null;
  }

  #gitAt(folder: string): Git {
    return gitIn(folder, this.#env, { sandbox: this.#sandbox });
  }
}

function statOf(path: string): ReturnType<typeof lstatSync> {
  try {
    return lstatSync(path);
  } catch {
    // It is absent, or a folder above it is a file.
    return undefined;
  }
}

/** Null if HEAD is detached. */
export function currentBranchOf(folder: string, env: Env, sandbox: readonly string[] = []): Promise<string | null> {
  return gitIn(folder, env, { sandbox })
    .maybe("symbolic-ref", "--quiet", "HEAD")
    .then((ref) => ref?.replace(/^refs\/heads\//, "") ?? null);
}

export type Grade = "R0" | "R1" | "R2";
export type Verdict = "allow" | "ask" | "deny";

/**
 * `list` sees names only, and `search` reads a whole tree. `move` takes a path away but keeps its content.
 * `use` hands a file to a program that may read it. Path rules apply, but the file does not count as a shown secret.
 * `revert` loses what git would restore or clean there, and `scrub` the files that git ignores too.
 */
export type Access = "list" | "read" | "use" | "search" | "write" | "move" | "revert" | "scrub" | "delete";

/**
 * What a hazard puts at stake. A `machine` hazard stays on the machine that runs the command, and so is harmless in a
 * throwaway container. A `release` hazard publishes, pushes or deploys, and a `data` hazard drops stored data.
 * The last two kinds ask even in a saved script.
 */
type Stake = "machine" | "release" | "data" | "other";

/** Kinds of work that no commit holds. `submodules` are their folders, with all that is in them. */
export type Uncommitted = "unstaged" | "staged" | "untracked" | "ignored" | "submodules";

/** The files that a git command overwrites or removes. Only the repository can tell their names. */
export interface Overwrites {
  /** Empty for the whole repository. */
  pathspecs: readonly string[];
  /** The words that may name a commit whose files it writes. */
  sources: readonly string[];
  discards: readonly Uncommitted[];
}

/** What a snapshot must know of a change to a path, beyond its access. */
export interface PathDetails {
  /** It leaves the content of what is there, as `mkdir` and `chmod` do. */
  keepsContent?: true;
  /** It destroys the content and leaves the file, as `truncate` does. */
  isInPlace?: true;
  /** It deletes nested repositories too, as `git clean -ff` does. */
  reachesRepositories?: true;
  /** It is one of the places where a copy or a move may land. Only the disk can tell which. */
  landing?: { source: string; destination: string; isMove: boolean };
  /** It is the folder in which git runs such a command. */
  overwrites?: Overwrites;
}

/** What a call would do, before any role or rule is applied. Each `does` completes a sentence that names the command. */
export type Impact =
  /** The path is absolute unless its start is unknown, and may be a glob. A guessed write may be only a read. */
  | ({ type: "path"; access: Access; path: string; stake?: "data"; isGuess?: true } & PathDetails)
  /** Takes commits, a tag or a stash away in the repository around this folder. A snapshot of git's state undoes that. */
  | { type: "rewind"; does: string; folder: string }
  /** Ordinary work whose changes the text does not show. */
  | { type: "opaque"; does: string }
  /** Nothing that a snapshot could bring back. */
  | { type: "hazard"; grade: "R1" | "R2"; does: string; stake: Stake }
  /** Changes Belay's own settings or state. */
  | { type: "tamper"; does: string }
  /** Cannot be allowed in this form. `advice` tells the agent what to do instead. */
  | { type: "refusal"; does: string; advice: string }
  /** Hands work to a child, whose calls are guarded under the same role. */
  | { type: "delegation" }
  /** A command and its impacts. The impacts of a wrapper, such as `sudo`, include the command that the wrapper runs. */
  | { type: "command"; words: readonly string[]; folders?: readonly string[]; impacts: Impacts }
  /** What was found in a saved script that a command runs. The name completes "runs …". */
  | { type: "script"; name: string; impacts: Impacts };

export type Impacts = readonly Impact[];

/** Works out the impacts of paths and shell text, from the folder that a call runs in. */
export interface Inspector {
  touch(access: Access, paths: readonly string[]): Impacts;
  shell(text: string): Impacts;
}

/** An impact that holds no other impacts. */
export type Leaf = Exclude<Impact, { impacts: Impacts }>;

export const READS: Impacts = [];
export const RUNS_CODE: Impacts = opaque("runs code that may write");
export const WORKS: Impacts = opaque("makes local changes");
export const RUNS_UNSEEN_CODE: Impacts = irreversible(
  "runs downloaded or decoded code that nobody has seen",
  "machine",
);
export const SENDS_CHANGE: Impacts = irreversible("sends a change to a server");
export const SENDS_SECRET: Impacts = irreversible("sends the content of a secret file over the network");
export const DESTROYS_DATA: Impacts = irreversible("drops, deletes or overwrites data in a database", "data");
export const CHANGES_SETTINGS: Impacts = risky("changes settings outside the workspace", "machine");

export function opaque(does: string): Impacts {
  return [{ type: "opaque", does }];
}

export function risky(does: string, stake: Stake = "other"): Impacts {
  return [{ type: "hazard", grade: "R1", does, stake }];
}

export function irreversible(does: string, stake: Stake = "other"): Impacts {
  return [{ type: "hazard", grade: "R2", does, stake }];
}

export function withDetails(impacts: Impacts, details: PathDetails): Impacts {
  return impacts.map((impact) => (impact.type === "path" ? { ...impact, ...details } : impact));
}

export function isReading(access: Access): access is "list" | "read" | "use" | "search" {
  return access === "list" || access === "read" || access === "use" || access === "search";
}

export function isRemoving(access: Access): boolean {
  return access === "delete" || access === "move";
}

export function changesAnything(impacts: Impacts): boolean {
  return anyImpact(impacts, (impact) => impact.type !== "path" || !isReading(impact.access));
}

export function anyImpact(impacts: Impacts, test: (impact: Leaf) => boolean): boolean {
  return impacts.some((impact) => ("impacts" in impact ? anyImpact(impact.impacts, test) : test(impact)));
}

/** The commands themselves stay, so that a person's rules still see them. */
export function withoutImpacts(impacts: Impacts, isDropped: (impact: Leaf) => boolean): Impacts {
  return impacts.flatMap((impact): Impacts => {
    if ("impacts" in impact) return [{ ...impact, impacts: withoutImpacts(impact.impacts, isDropped) }];
    return isDropped(impact) ? [] : [impact];
  });
}

export type Grade = "R0" | "R1" | "R2";
export type Verdict = "allow" | "ask" | "deny";

/**
 * `list` sees names only, and `search` reads a whole tree. `move` takes a path away but keeps its content.
 * `revert` loses what git would restore or clean there, and `scrub` the files that git ignores too.
 */
export type Access = "list" | "read" | "search" | "write" | "move" | "revert" | "scrub" | "delete";

/**
 * What a hazard puts at stake. `machine` stays on the machine that runs the command, so it is harmless in a throwaway
 * container. `release` publishes, pushes or deploys, and `data` drops stored data: these two ask even in a saved script.
 */
export type Stake = "machine" | "release" | "data" | "other";

/** What a call would do, before any role or rule is applied. Each `does` completes a sentence that names the command. */
export type Effect =
  /** The path is absolute unless its start is unknown, and may be a glob. A guessed write may be only a read. */
  | { type: "path"; access: Access; path: string; stake?: "data"; isGuess?: true }
  /** Ordinary work whose changes the text does not show. */
  | { type: "opaque"; does: string }
  /** Nothing that a snapshot could bring back. */
  | { type: "hazard"; grade: "R1" | "R2"; does: string; stake: Stake }
  /** Changes Belay itself. */
  | { type: "tamper"; does: string }
  /** Cannot be allowed in this form. `advice` tells the agent what to do instead. */
  | { type: "refusal"; does: string; advice: string }
  /** Hands work to a child, whose calls are guarded under the same role. */
  | { type: "delegation" }
  /** One command, and what it does. A wrapper holds the commands that it runs. */
  | { type: "command"; words: readonly string[]; effects: Effects }
  /** What was found in a saved script that a command runs. The name completes "runs …". */
  | { type: "script"; name: string; effects: Effects };

export type Effects = readonly Effect[];

/** Works out the effects of paths and shell text, from the folder that a call runs in. */
export interface Inspector {
  touch(access: Access, paths: readonly string[]): Effects;
  shell(text: string): Effects;
}

/** An effect that holds no others. */
export type Leaf = Exclude<Effect, { effects: Effects }>;

export const READS: Effects = [];
export const RUNS_CODE: Effects = opaque("runs code that may write");
export const WORKS: Effects = opaque("makes local changes");
export const RUNS_UNSEEN_CODE: Effects = irreversible(
  "runs downloaded or decoded code that nobody has seen",
  "machine",
);
export const SENDS_CHANGE: Effects = irreversible("sends a change to a server");
export const SENDS_SECRET: Effects = irreversible("sends the content of a secret file over the network");
export const DESTROYS_DATA: Effects = irreversible("drops, deletes or overwrites data in a database", "data");
export const CHANGES_SETTINGS: Effects = risky("changes settings outside the workspace", "machine");

export function opaque(does: string): Effects {
  return [{ type: "opaque", does }];
}

export function risky(does: string, stake: Stake = "other"): Effects {
  return [{ type: "hazard", grade: "R1", does, stake }];
}

export function irreversible(does: string, stake: Stake = "other"): Effects {
  return [{ type: "hazard", grade: "R2", does, stake }];
}

export function isReading(access: Access): boolean {
  return access === "list" || access === "read" || access === "search";
}

export function isRemoving(access: Access): boolean {
  return access === "delete" || access === "move";
}

export function changesAnything(effects: Effects): boolean {
  return anyEffect(effects, (effect) => effect.type !== "path" || !isReading(effect.access));
}

export function anyEffect(effects: Effects, test: (effect: Leaf) => boolean): boolean {
  return effects.some((effect) => ("effects" in effect ? anyEffect(effect.effects, test) : test(effect)));
}

/** The commands themselves stay, so that a person's rules still see them. */
export function withoutEffects(effects: Effects, isDropped: (effect: Leaf) => boolean): Effects {
  return effects.flatMap((effect): Effects => {
    if ("effects" in effect) return [{ ...effect, effects: withoutEffects(effect.effects, isDropped) }];
    return isDropped(effect) ? [] : [effect];
  });
}

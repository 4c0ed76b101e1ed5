export type Grade = "R0" | "R1" | "R2";
export type Verdict = "allow" | "ask" | "deny";

/**
 * `list` sees names only, and `search` reads a whole tree. `move` takes a path away but keeps its content.
 * `revert` loses what git would restore or clean there, and `scrub` the files that git ignores too.
 */
export type Access = "list" | "read" | "search" | "write" | "move" | "revert" | "scrub" | "delete";

/** What a call would do, before any role or rule is applied. Each `does` completes a sentence that names the command. */
export type Effect =
  /** The path is absolute unless its start is unknown, and may be a glob. */
  | { type: "path"; access: Access; path: string }
  /** Ordinary work whose changes the text does not show. */
  | { type: "opaque"; does: string }
  /** Nothing that a snapshot could bring back. */
  | { type: "hazard"; grade: "R1" | "R2"; does: string }
  /** Changes Belay itself. */
  | { type: "tamper"; does: string }
  /** Hands work to a child, whose calls are guarded under the same role. */
  | { type: "delegation" }
  /** One command, and what it does. A wrapper holds the commands that it runs. */
  | { type: "command"; words: readonly string[]; effects: Effects };

export type Effects = readonly Effect[];

/** Works out the effects of paths and shell text, from the folder that a call runs in. */
export interface Inspector {
  touch(access: Access, paths: readonly string[]): Effects;
  shell(text: string): Effects;
}

export const READS: Effects = [];
export const RUNS_CODE: Effects = opaque("runs code that may write");
export const WORKS: Effects = opaque("makes local changes");
export const RUNS_UNSEEN_CODE: Effects = irreversible("runs downloaded or decoded code that nobody has seen");
export const SENDS_CHANGE: Effects = irreversible("sends a change to a server");
export const CHANGES_SETTINGS: Effects = risky("changes settings outside the workspace");

export function opaque(does: string): Effects {
  return [{ type: "opaque", does }];
}

export function risky(does: string): Effects {
  return [{ type: "hazard", grade: "R1", does }];
}

export function irreversible(does: string): Effects {
  return [{ type: "hazard", grade: "R2", does }];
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

export function anyEffect(effects: Effects, test: (effect: Effect) => boolean): boolean {
  return effects.some((effect) => (effect.type === "command" ? anyEffect(effect.effects, test) : test(effect)));
}

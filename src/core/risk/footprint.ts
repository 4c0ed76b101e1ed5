// What a call would change in the workspace: what to save before it, and which changes to claim for it afterwards.
import { posix } from "node:path";
import { below } from "../paths.ts";
import { isKnown } from "../shell/text.ts";
import { type Impact, type Impacts, isReading, type Leaf, type PathDetails } from "./impacts.ts";
import type { PathPolicy } from "./path-policy.ts";

/** A path in the workspace that a call names and may change. */
export interface Target extends PathDetails {
  /** A real path, or a glob. */
  path: string;
  /** `rewind` changes git's state in the repository around the path. */
  access: "write" | "move" | "revert" | "scrub" | "delete" | "rewind";
  /** The verdict holds only if what would be lost there is saved. Not so if a person's rule gave the verdict. */
  mustBeSaved?: true;
}

export interface Footprint {
  targets: readonly Target[];
  /** What may change the workspace beyond the targets: nothing, only git commands, or anything. */
  unnamed: "nothing" | "git" | "anything";
}

export const UNKNOWN_FOOTPRINT: Footprint = { targets: [], unnamed: "anything" };

/** Programs that write only where their arguments say. Others, such as `gzip`, also make files of their own naming. */
const NAME_ALL_WRITES = new Set("rm unlink rmdir truncate touch mkdir tee cp mv install chmod dd sed".split(" "));
const NAMES_MORE = /^(--(backup|parents|suffix|in-place=)|-[a-zA-Z]*[bS]$)/;
const BACKUP_OF_SED = /^-[a-zA-Z]*i./;

export function targetOf(impact: Leaf, path: string | undefined, { workspace }: PathPolicy): Target | undefined {
  if (path === undefined || !isKnown(path) || below(workspace, path) === null) return undefined;
  if (impact.type === "rewind") return { path, access: "rewind" };
  if (impact.type !== "path" || isReading(impact.access)) return undefined;
  const { access, keepsContent, isInPlace, reachesRepositories, landing, overwrites } = impact;
  return { path, access, keepsContent, isInPlace, reachesRepositories, landing, overwrites };
}

export function unnamedChangesOf(impacts: Impacts): Footprint["unnamed"] {
  const changes = changesIn(impacts, null);
  // A glob is expanded before the call, so it would miss what an earlier command of the call makes.
  const mayExpand = new Set(changes.map(({ words }) => words)).size === 1;
  const unnamed = changes.filter((change) => !isNamed(change, mayExpand));
  if (unnamed.length === 0) return "nothing";
  return unnamed.every(({ words }) => programOf(words) === "git") ? "git" : "anything";
}

interface Change {
  impact: Impact;
  /** The command that makes it. Null for a redirection or a file tool. */
  words: readonly string[] | null;
}

function changesIn(impacts: Impacts, words: Change["words"]): Change[] {
  return impacts.flatMap((impact) => {
    if (impact.type === "command") return changesIn(impact.impacts, impact.words);
    return impact.type === "path" && isReading(impact.access) ? [] : [{ impact, words }];
  });
}

function isNamed({ impact, words }: Change, mayExpand: boolean): boolean {
  if (impact.type !== "path" || impact.isGuess || !isKnown(impact.path)) return false;
  const isExpanded = mayExpand && (impact.access !== "write" || impact.landing !== undefined);
  if (/[*?]/.test(impact.path) && !isExpanded) return false;
  if (words === null) return true;
  const program = programOf(words);
  const namesMore = (word: string): boolean => NAMES_MORE.test(word) || (program === "sed" && BACKUP_OF_SED.test(word));
  return NAME_ALL_WRITES.has(program) && !words.some(namesMore);
}

function programOf(words: Change["words"]): string {
  return posix.basename(words?.[0] ?? "");
}

// Puts Belay's client in front of the commands that run outside, and leaves the rest of the line as it is.
import { matchesName, matchesWildcard } from "../risk/wildcard.ts";
import { isKnown, isLiteral, withWildcards } from "../shell/text.ts";
import { shellLine, shellQuote } from "../text.ts";

/** Where a command begins. `within` has the word of each `bash -c` around it, outermost first, and that word's value. */
export interface Place {
  within: readonly { pos: number; end: number; script: string }[];
  at: number;
}

interface Insertion {
  place: Place;
  words: readonly string[];
}

/** Equal for two runs of one command, as in a loop. */
export function keyOfPlace({ within, at }: Place): string {
  return [...within.map(({ pos }) => pos), at].join(" ");
}

export function insertWords(text: string, insertions: readonly Insertion[]): string {
  const edits = new Map<number, { end: number; text: string }>();
  for (const { place, words } of insertions) {
    const [word] = place.within;
    if (!word) {
      edits.set(place.at, { end: place.at, text: `${shellLine(words)} ` });
      continue;
    }
    const inWord = insertions
      .filter((each) => each.place.within[0]?.pos === word.pos)
      .map((each) => ({ ...each, place: { ...each.place, within: each.place.within.slice(1) } }));
    edits.set(word.pos, { end: word.end, text: shellQuote(insertWords(word.script, inWord)) });
  }
  const lastFirst = [...edits].sort(([one], [other]) => other - one);
  return lastFirst.reduce((edited, [pos, edit]) => edited.slice(0, pos) + edit.text + edited.slice(edit.end), text);
}

/**
 * An agent CLI applies a person's own deny rules to the line that it is given. So the line begins with each command as
 * it was written, in a place where it never runs.
 */
export function withOriginals(text: string, commands: readonly (readonly string[])[]): string {
  const lines = new Set(commands.map((words) => shellLine(words.map(withWildcards))));
  return [...[...lines].map((line) => `false && ${line}`), text].join("; ");
}

/** Whether the shell could have made these arguments of the words that were judged. */
export function isExpansionOf(argv: readonly string[], words: readonly string[]): boolean {
  // The counts of arguments that the words so far may have given.
  let counts = new Set([0]);
  for (const word of words) {
    const next = new Set<number>(isKnown(word) || withWildcards(word) !== "*" ? [] : counts);
    for (const [at, arg] of argv.entries()) {
      const mayGoOn = next.has(at) && !isLiteral(word);
      if ((counts.has(at) || mayGoOn) && fits(word, arg)) next.add(at + 1);
    }
    counts = next;
  }
  return counts.has(argv.length);
}

function fits(word: string, arg: string): boolean {
  if (word === arg) return true;
  if (!isKnown(word)) return matchesWildcard(withWildcards(word), arg);
  const [globs, names] = [word.split("/"), arg.split("/")];
  const isOption = arg.startsWith("-") && !word.startsWith("-");
  const fitsName = (glob: string, at: number): boolean =>
    glob === names[at] || (names[at] !== ".." && matchesName(glob, names[at] ?? ""));
  return !isOption && globs.length === names.length && globs.every(fitsName);
}

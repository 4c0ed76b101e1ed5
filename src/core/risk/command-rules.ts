import { posix } from "node:path";
import { Args } from "../shell/args.ts";
import { expandHome, isKnown, withWildcards } from "../shell/text.ts";
import { entryFor, programName, withoutWindowsSuffix } from "./catalogue.ts";
import { matchesWildcard } from "./wildcard.ts";

/** Options such as `-f` or `-rf`. A longer word, such as `-delete`, is more likely one option than several. */
const SHORT_OPTIONS = /^-[a-zA-Z]{1,4}$/;

/** For an `allow` rule: the command has the rule's words and no others, and all of them are resolved. */
export function isExactly(patterns: readonly string[], words: readonly string[], home: string): boolean {
  if (patterns.length !== words.length) return false;
  return words.every((word, at) => {
    const pattern = expandHome(patterns[at] ?? "", home);
    if (!isKnown(word)) return false;
    // Otherwise `rm -rf /srv/cache/*` would allow `/srv/cache/../..`.
    if (word !== pattern && word.split("/").includes("..")) return false;
    return matchesWildcard(pattern, word) || (at === 0 && matchesWildcard(pattern, programName(word)));
  });
}

/** For a `deny` or `ask` rule: the command has the rule's words, whatever else it has, or an unresolved word may be one. */
export function isCovered(patterns: readonly string[], words: readonly string[], home: string): boolean {
  const [programPattern = "", ...argumentPatterns] = patterns.map((pattern) => expandHome(pattern, home));
  const [program = "", ...args] = words;
  if (!isSameProgram(programPattern, program)) return false;
  if (matchesWordForWord(argumentPatterns, args)) return true;

  const wanted = argumentPatterns.flatMap(splitOption);
  const given = args.flatMap(splitOption);
  // An option may stand anywhere, and so may the word after it, which may be its value.
  const standsAnywhere = (at: number): boolean => isOption(wanted[at]) || isOption(wanted[at - 1]);
  const ordered = wanted.filter((_, at) => !standsAnywhere(at));
  const unordered = wanted.filter((_, at) => standsAnywhere(at));
  const missing = wanted.filter((pattern, at) => standsAnywhere(at) && !hasWord(given, pattern, wanted[at - 1]));
  if (missing.length === 0 && hasInOrder(given, ordered)) return true;

  // An unresolved operand counts only in the place of a word that the rule still lacks. So `make -j4 $TARGET` may be
  // `make deploy`, but `git add $FILE` is not `git push`.
  const { operands } = new Args(args, { valued: entryFor(posix.basename(program))?.valued ?? "" });
  const candidates = operands.filter((operand) => !unordered.includes(operand) && !/^\w+=/.test(operand));
  return [...ordered, ...missing].every((pattern, at) => mayBe(candidates[at], pattern));
}

function isSameProgram(pattern: string, program: string): boolean {
  if (!isKnown(program)) return false;
  const name = posix.basename(program);
  const forms = [program, name, withoutWindowsSuffix(name)];
  return forms.some((form) => matchesWord(programName(pattern), form));
}

/** Here any unresolved argument matches the pattern in its place. */
function matchesWordForWord(patterns: readonly string[], args: readonly string[]): boolean {
  if (patterns.length !== args.length) return false;
  return args.every((word, at) => !isKnown(word) || matchesWord(patterns[at] ?? "", word));
}

/** `./data/` and `data` name the same file. */
function matchesWord(pattern: string, word: string): boolean {
  const bare = (text: string): string => text.replace(/^\.\/(?=.)/, "").replace(/(?<=.)\/$/, "");
  return matchesWildcard(pattern, word) || matchesWildcard(bare(pattern), bare(word));
}

function mayBe(word: string | undefined, pattern: string): boolean {
  if (word === undefined) return false;
  if (isKnown(word)) return matchesWord(pattern, word);
  return pattern.includes("*") || matchesWildcard(withWildcards(word), pattern);
}

function isOption(word: string | undefined): boolean {
  return word !== undefined && word.length > 1 && word.startsWith("-");
}

/** `--env=prod` is `--env prod`. */
function splitOption(word: string): string[] {
  const equals = word.indexOf("=");
  return isOption(word) && equals > 0 ? [word.slice(0, equals), word.slice(equals + 1)] : [word];
}

/** `before` is the word before this one in the rule. */
function hasWord(words: readonly string[], pattern: string, before: string | undefined): boolean {
  if (words.some((word) => matchesWord(pattern, word))) return true;
  if (SHORT_OPTIONS.test(pattern)) {
    const letters = words.filter((word) => SHORT_OPTIONS.test(word)).join("");
    return [...pattern].every((letter) => letters.includes(letter));
  }
  return !isOption(pattern) && words.some((word, at) => words[at - 1] === before && mayBe(word, pattern));
}

function hasInOrder(words: readonly string[], patterns: readonly string[]): boolean {
  let found = 0;
  for (const word of words) {
    const next = patterns[found];
    if (next !== undefined && matchesWord(next, word)) found++;
  }
  return found === patterns.length;
}

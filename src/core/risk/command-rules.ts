import { posix } from "node:path";
import { Args } from "../shell/args.ts";
import { expandHome, isKnown, pathFrom, withWildcards } from "../shell/text.ts";
import { programName, withoutWindowsSuffix } from "./catalogue.ts";
import { locate, MAX_PATH_CHARS, type PathPolicy } from "./path-policy.ts";
import { isOtherNameFor, spellingsOfCommand, spellingsOfRule, valuedOptionsOf } from "./spellings.ts";
import { matchesWildcard, wildcardsOverlap } from "./wildcard.ts";

/** One command that a call runs. */
export interface CommandUse {
  words: readonly string[];
  /** The folders that the command may run in, where they are known. */
  folders?: readonly string[];
}

/** Options such as `-f` or `-rf`. A longer word, such as `-delete`, is more likely one option than several. */
const SHORT_OPTIONS = /^-[a-zA-Z]{1,4}$/;

/** Options that take a value in nearly every program that has them. */
const USUALLY_VALUED =
  "-m|--message|--title|--body|--description|--author|--date|--name|--file|--output|--config|--format|--jobs|--port";

/** For an `allow` rule: the command has the rule's words and no others, and all of them are resolved. */
export function isExactly(patterns: readonly string[], { words }: CommandUse, { home }: PathPolicy): boolean {
  if (patterns.length !== words.length) return false;
  const isTransfer = namesDestinations(words);
  return words.every((word, at) => {
    const pattern = expandHome(patterns[at] ?? "", home);
    if (!isKnown(word)) return false;
    // Otherwise `rm -rf /srv/cache/*` would allow `/srv/cache/../..`.
    if (word !== pattern && word.split("/").includes("..")) return false;
    if (isTransfer && transferSignsIn(word) !== transferSignsIn(pattern)) return false;
    return matchesWildcard(pattern, word) || (at === 0 && matchesWildcard(pattern, programName(word)));
  });
}

/**
 * Whether a colon in the command says where something goes, as in `feature/a:main` or `host:folder`. In other commands
 * a colon is only part of a name, as in `test:unit` or `app:1.2`. The program may stand behind a wrapper.
 */
function namesDestinations(words: readonly string[]): boolean {
  const names = words.map((word) => withoutWindowsSuffix(posix.basename(word)));
  if (names.some((name) => /^(scp|rsync|rclone)$/.test(name))) return true;
  return names.includes("git") && words.some((word) => /^(push|fetch|pull)$/.test(word));
}

/** What a `*` may not stand for: any colon, and a first sign that forces, deletes or starts an option. */
function transferSignsIn(word: string): string {
  const firstSign = /^[-+:]/.exec(word)?.[0] ?? "";
  return firstSign + word.replace(/[^:]/g, "");
}

/** For a `deny` or `ask` rule: some spelling of the command has the rule's words, whatever else it has. */
export function isCovered(patterns: readonly string[], command: CommandUse, pathPolicy: PathPolicy): boolean {
  const { words, folders = [] } = command;
  const rules = spellingsOfRule(patterns.map((pattern) => expandHome(pattern, pathPolicy.home)));
  const commands = spellingsOfCommand(words);
  return rules.some(([programPattern = "", ...argumentPatterns]) =>
    commands.some(([program = "", ...args]) => {
      const isProgram =
        isSameProgram(programPattern, program) || isSameFile(programPattern, program, folders, pathPolicy);
      return isProgram && hasArguments(program, args, argumentPatterns);
    }),
  );
}

/** An unresolved argument counts if it may turn out to be a word that the rule needs. */
function hasArguments(program: string, args: readonly string[], patterns: readonly string[]): boolean {
  if (matchesWordForWord(patterns, args)) return true;

  const wanted = patterns.flatMap(splitOption);
  const given = args.flatMap(splitOption);
  // An option may stand anywhere, and so may the word after it, which may be its value.
  const standsAnywhere = (at: number): boolean => isOption(wanted[at]) || isOption(wanted[at - 1]);
  const ordered = wanted.filter((_, at) => !standsAnywhere(at));
  const unordered = wanted.filter((_, at) => standsAnywhere(at));
  const missing = wanted.filter((pattern, at) => standsAnywhere(at) && !hasWord(given, pattern, wanted[at - 1]));
  if (missing.length === 0 && hasInOrder(given, ordered)) return true;

  // An unresolved operand counts only in the position of a word that the rule still lacks. So `make -j4 $TARGET` may be
  // `make deploy`, but `git add $FILE` is not `git push`.
  const operands = operandsOf(posix.basename(program), args);
  const candidates = operands.filter((operand) => !unordered.includes(operand) && !/^\w+=/.test(operand));
  return [...ordered, ...missing].every((pattern, at) => mayBe(candidates[at], pattern));
}

/** Leaves out the values of options. A subcommand, such as `git commit`, may have options of its own. */
function operandsOf(program: string, args: readonly string[]): string[] {
  const ofProgram = `${USUALLY_VALUED}|${valuedOptionsOf(program)}`;
  const [subcommand] = new Args(args, { valued: ofProgram }).operands;
  const ofSubcommand = valuedOptionsOf(`${program} ${subcommand}`);
  return new Args(args, { valued: `${ofProgram}|${ofSubcommand}` }).operands;
}

function isSameProgram(pattern: string, program: string): boolean {
  if (!isKnown(program)) return false;
  const wanted = programName(pattern);
  const name = posix.basename(program);
  const forms = [program, name, withoutWindowsSuffix(name)];
  return forms.some((form) => matchesWord(wanted, form) || isOtherNameFor(wanted, form));
}

/** A rule names a script from the top of the workspace. The command may reach that script from any folder. */
function isSameFile(pattern: string, program: string, folders: readonly string[], pathPolicy: PathPolicy): boolean {
  if (!pattern.includes("/") || !program.includes("/")) return false;
  if (!matchesWildcard(posix.basename(pattern), posix.basename(program))) return false;
  const wanted = locate(pathFrom(pathPolicy.workspace, pattern), false, pathPolicy);
  return folders.some((folder) => {
    const path = pathFrom(folder, program);
    if (path.length > MAX_PATH_CHARS) return false;
    if (isKnown(path)) return matchesWildcard(wanted, locate(path, false, pathPolicy));
    return mayBe(posix.normalize(path), wanted);
  });
}

function matchesWordForWord(patterns: readonly string[], args: readonly string[]): boolean {
  return patterns.length === args.length && patterns.every((pattern, at) => mayBe(args[at], pattern));
}

/** `./data/` and `data` name the same file. */
function matchesWord(pattern: string, word: string): boolean {
  return matchesWildcard(pattern, word) || matchesWildcard(barePath(pattern), barePath(word));
}

function barePath(text: string): string {
  return text.replace(/^\.\/(?=.)/, "").replace(/(?<=.)\/$/, "");
}

/** What is known of an unresolved word may rule the pattern out: `-j$(nproc)` cannot be `deploy`. */
function mayBe(word: string | undefined, pattern: string): boolean {
  if (word === undefined) return false;
  if (isKnown(word)) return matchesWord(pattern, word);
  const possible = barePath(withWildcards(word));
  const wanted = barePath(pattern);
  // `$DIR/data` is `data` when the variable holds `.`.
  return wildcardsOverlap(possible, wanted) || wildcardsOverlap(possible, `./${wanted}`);
}

function isOption(word: string | undefined): boolean {
  return word !== undefined && word.length > 1 && word.startsWith("-");
}

/** `--env=prod` is `--env prod`. */
function splitOption(word: string): string[] {
  const equals = word.indexOf("=");
  return isOption(word) && equals > 0 ? [word.slice(0, equals), word.slice(equals + 1)] : [word];
}

/** `before` is the word that comes before `pattern` in the rule. */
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

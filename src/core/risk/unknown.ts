import { posix } from "node:path";
import type { Syntax } from "../shell/args.ts";
import { isKnown } from "../shell/text.ts";
import { deletesByVerb, isHarmlessVerb } from "./deleting-verbs.ts";
import type { Handler, Invocation } from "./entry.ts";
import { type Impacts, opaque } from "./impacts.ts";
import { publishesByVerb } from "./publishing-verbs.ts";

const OUTPUT = "-o|--output|--out|--outfile|--outdir|--out-dir|--outDir|--output-dir";

export const UNKNOWN_SYNTAX: Syntax = { valued: OUTPUT };
export const UNKNOWN_PROGRAM = opaque("runs a program that may write");

/** Programs whose names are also everyday subcommands or values, as in `tool link`, `tool kill 3` or `--type http`. */
const EVERYDAY_WORDS = new Set(
  `install patch unlink touch trash truncate kill watch time command exec eval source trap parallel screen migrate
  console atlas goose http https ftp telnet port snap kind flux vault cap surge np sam bundle pod nx date sort split
  zip unzip black script pass arch task ed ex tr pr sl`.split(/\s+/),
);

/** A prefix and its options are seldom longer than this. */
const MAX_PREFIX_WORDS = 8;

/** With no form to go by, the conventions that most programs share still show some of what a program does. */
export const byConvention: Handler = (command) => {
  const inner = command.afterDashes();
  return [
    ...UNKNOWN_PROGRAM,
    ...command.touch(command.has("--write|--fix|--in-place") ? "write" : "read", command.operands),
    ...command.touch("write", command.values(OUTPUT)),
    // As in `aws-vault exec prod -- aws s3 rm …`.
    ...(inner ? command.run(inner) : []),
  ];
};

/** For the subcommands that an entry does not list. */
export const byConventionAndVerb: Handler = (command) => [
  ...byConvention(command),
  ...deletesByVerb(command),
  ...publishesByVerb(command),
];

/** Where a program comes from. A file in a temp folder is neither the project's nor installed. */
interface Origin {
  isProjectFile: boolean;
  isInstalled: boolean;
}

/** A program with no entry may also be a prefix to another command, or have a verb that deletes or publishes. */
export function asUnknownProgram(command: Invocation, name: string, origin: Origin): Impacts {
  const start = startOfWrappedCommand(command);
  // In `prefix git rm a`, the verb belongs to git. But `mc rm --force a` may be either.
  const isOwnVerb = start < 0 || command.words[start] === "rm";
  return [
    ...byConvention(command),
    ...(start < 0 ? [] : command.run(command.words.slice(start))),
    ...(isOwnVerb ? deletesByVerb(command, name, origin.isProjectFile) : []),
    ...(start < 0 && origin.isInstalled ? publishesByVerb(command, name) : []),
  ];
}

/** Where a known program and its arguments begin among the words of an unknown program, or -1. */
function startOfWrappedCommand(command: Invocation): number {
  const { words } = command;
  for (const [at, word] of words.slice(0, MAX_PREFIX_WORDS).entries()) {
    const next = words[at + 1];
    // What follows `--` is judged by convention. A program's name with no arguments is more likely a value.
    if (word === "--" || next === undefined || isHarmlessVerb(word)) return -1;
    const name = /^\/(usr|s?bin|opt)\//.test(word) ? posix.basename(word) : word;
    if (name === "rm" && !/^[-/]/.test(next)) return -1;
    if (name.length > 1 && !name.includes(" ") && command.knows(name) && !EVERYDAY_WORDS.has(name)) return at;
  }
  return -1;
}

/** An unresolved word may be empty or a wrapper, as in `$SUDO rm`, or an interpreter, as in `$PYTHON -c`. */
export function asUnresolvedProgram(command: Invocation): Impacts {
  const next = command.words.findIndex(isKnown);
  const words = next < 0 ? [] : command.words.slice(next);
  const interpreters = interpretersTaking(words.slice(0, 3));
  const asInterpreter = interpreters.flatMap((program) => command.as(program, words) ?? []);
  return [...byConvention(command), ...command.run(words), ...asInterpreter];
}

function interpretersTaking(words: readonly string[]): string[] {
  if (!words[0]?.startsWith("-")) return [];
  if (words.some((word) => /^-[a-z]{0,4}c$/.test(word))) return ["sh", "python"];
  return words.some((word) => /^(-p?e|--eval)$/.test(word)) ? ["node"] : [];
}

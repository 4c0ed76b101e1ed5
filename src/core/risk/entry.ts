import { memoize } from "../memoize.ts";
import type { Args, Syntax } from "../shell/args.ts";
import type { Meter } from "../shell/limits.ts";
import type { Scope } from "../shell/scope.ts";
import {
  type Access,
  changesAnything,
  type Impacts,
  irreversible,
  type PathDetails,
  READS,
  RUNS_CODE,
  WORKS,
  withDetails,
} from "./impacts.ts";
import type { PathPolicy } from "./path-policy.ts";
import { matchesWildcard } from "./wildcard.ts";

/** What Belay knows about one program, or several that behave alike. */
export interface Entry extends Syntax {
  /** `rm|unlink`. A name with a space, such as `git push`, is reached only through `Invocation.as`. */
  programs: string;
  /** Options that change the folder that the program works in. List them under `valued` too. */
  chdir?: string;
  /** Only the system's own copy is meant. A project's script or a tool's subcommand of that name is something else. */
  ofSystem?: true;
  /** `-v` alone prints its version, and `-h` after a subcommand prints help. Elsewhere they may not, as in `shutdown -h`. */
  hasShortHelp?: true;
  /** The entry gets Windows paths as they were written. Other entries get the paths as WSL sees them. */
  readsWindowsPaths?: true;
  /** The first form that fits decides. If no form fits, the command is read by the conventions that programs share. */
  forms: readonly Form[];
  /** Commands by how a worker's call is judged. `discard` is R1 and allowed, given a snapshot. */
  examples: Partial<Record<"read" | "write" | "discard" | "ask" | "deny", readonly string[]>>;
}

/**
 * A pattern is a list of terms, each with alternatives split by `|`; the empty pattern fits everything.
 * `-f|--force` needs one of those options, and `!-n` forbids one. Other terms match the operands in order,
 * with `*` as a wildcard; `**` skips any number of operands, and `$` allows no more.
 */
export type Form = readonly [pattern: string, outcome: FormImpacts];
type FormImpacts = Impacts | Handler;
export type Handler = (command: Invocation) => Impacts;

export interface CommandContext {
  scope: Scope;
  stdin: string | null;
  /** The files whose text reaches standard input, as in `bash < a.sh`. */
  stdinFiles?: readonly string[];
  /** The command's name is that of a shell function. */
  callsFunction?: boolean;
}

/** Shell text that is saved in the workspace. */
export interface SavedScript {
  kind: "package script" | "shell file";
  /** Shown to people, after the word "runs". */
  name: string;
  /** The real path of the file that holds the script. */
  file: string;
  text: string;
  scope: Scope;
}

/** A single run of a program, as the program's entry sees that run. */
export interface Invocation extends Args, Readonly<CommandContext> {
  readonly pathPolicy: PathPolicy;
  readonly meter: Meter;
  touch(access: Access, paths: readonly string[], scope?: Scope): Impacts;
  /** The impacts of another command that this command runs. */
  run(words: readonly string[], changed?: Partial<CommandContext>): Impacts;
  /** Like `run`, for a name that the project or a dependency provides, as in `yarn NAME` or `python -m NAME`. */
  runFromProject(words: readonly string[]): Impacts;
  /** What a saved script publishes, pushes, deploys or drops. */
  lookInto(script: SavedScript): Impacts;
  /** A file in the workspace, by an absolute path. Null if the file is elsewhere, or cannot be read. */
  readFile(path: string): { path: string; text: string } | null;
  /** The impacts of shell text that this command runs. */
  script(text: string, changed?: Partial<CommandContext>): Impacts;
  /** Whether this is the name of a known program that a project's own files or subcommands would not share. */
  knows(program: string): boolean;
  /** The impacts of these arguments under another program's entry. Null if that program has no entry. */
  as(program: string, words: readonly string[], changed?: Pick<CommandContext, "scope">): Impacts | null;
}

export const HELP: Form = ["--help", READS];

export function withShortHelp(entries: readonly Entry[]): Entry[] {
  return entries.map((entry) => ({ ...entry, hasShortHelp: true }));
}

export function ofSystem(entries: readonly Entry[]): Entry[] {
  return entries.map((entry) => ({ ...entry, ofSystem: true }));
}

export function all(...forms: FormImpacts[]): Handler {
  return (command) => forms.flatMap((given) => impactsOf(given, command));
}

export function impactsOf(given: FormImpacts, command: Invocation): Impacts {
  return typeof given === "function" ? given(command) : given;
}

export function onOperands(access: Access, first = 0): Handler {
  return (command) => command.touch(access, command.operands.slice(first));
}

export function detailed(handler: Handler, details: PathDetails): Handler {
  return (command) => withDetails(handler(command), details);
}

export function onValues(access: Access, options: string): Handler {
  return (command) => command.touch(access, command.values(options));
}

/** Runs the command that starts at the given operand. */
export function wraps(operand = 0): Handler {
  return (command) => command.run(command.from(operand));
}

/** Runs the shell text that the given options hold. */
export function runsScriptIn(options: string): Handler {
  return (command) => command.values(options).flatMap((text) => command.script(text));
}

/** Hands what follows the given operand to another entry. */
export function like(program: string, operand = 0): Handler {
  return (command) => command.as(program, command.after(operand)) ?? RUNS_CODE;
}

/** Work that changes the current folder, wherever that folder is. */
export const worksHere: Handler = (command) => [
  ...WORKS,
  ...withDetails(command.touch("write", ["."]), { keepsContent: true }),
];

/** No snapshot reaches another machine, so any change there is irreversible. */
export function remotely(impacts: Impacts): Impacts {
  return changesAnything(impacts) ? [...irreversible("may change another machine", "release"), ...impacts] : impacts;
}

const compile = memoize((pattern: string) => {
  const terms = pattern.split(" ").filter((term) => term !== "");
  return {
    needed: terms.filter((term) => term.startsWith("-")),
    forbidden: terms.filter((term) => term.startsWith("!")).map((term) => term.slice(1)),
    operands: terms.filter((term) => !/^[-!]/.test(term)).map((term) => term.split("|")),
  };
});

export function fits(pattern: string, args: Args): boolean {
  const { needed, forbidden, operands } = compile(pattern);
  const fitsFrom = (term: number, at: number): boolean => {
    const choices = operands[term];
    const operand = args.operands[at];
    if (!choices) return true;
    if (choices[0] === "$") return operand === undefined;
    if (choices[0] === "**") return args.operands.some((_, later) => later >= at && fitsFrom(term + 1, later));
    return (
      operand !== undefined && choices.some((choice) => matchesWildcard(choice, operand)) && fitsFrom(term + 1, at + 1)
    );
  };
  return fitsFrom(0, 0) && needed.every((names) => args.has(names)) && !forbidden.some((names) => args.has(names));
}

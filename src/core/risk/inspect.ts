import { posix } from "node:path";
import { Args } from "../shell/args.ts";
import type { ShellCommand } from "../shell/command.ts";
import { Meter } from "../shell/limits.ts";
import type { Scope } from "../shell/scope.ts";
import { readScript } from "../shell/script.ts";
import { FOREIGN, isKnown, pathFrom } from "../shell/text.ts";
import { entryFor } from "./catalogue.ts";
import { type Access, type Effects, irreversible, opaque, READS } from "./effects.ts";
import { type Entry, effectsOf, fits, type Invocation, type Surroundings } from "./entry.ts";

const SYSTEM_FOLDER = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin$/;
const STREAM = /^\/dev\/(null|zero|tty|std(in|out|err)|fd\/\d+)$/;

/** Variables through which a reader can be made to run another program. */
const HOOK_VARIABLE =
  /^(PATH|ENV|BASH_ENV|IFS|CDPATH|PS4|PROMPT_COMMAND|(LD|DYLD)_.*|.*PAGER|LESS(OPEN|CLOSE)|NODE_OPTIONS|TAR_OPTIONS|RIPGREP_CONFIG_PATH|GIT_(EXTERNAL_DIFF|SSH.*|CONFIG.*|EXEC_PATH|ASKPASS|TRACE.*))$/;

const UNKNOWN_PROGRAM = opaque("runs a program that may write");

/** Everything that shell text would do. Throws `LimitExceeded`. */
export function inspect(text: string, scope: Scope): Effects {
  return inspectScript(text, { scope, stdin: null }, new Meter());
}

/** `/usr/bin/git` is `git`, but `./git` could be anything. */
export function programName(word: string): string {
  return SYSTEM_FOLDER.test(posix.dirname(word)) ? posix.basename(word) : word;
}

function inspectScript(text: string, { scope, stdin }: Surroundings, meter: Meter): Effects {
  const { pipelines, valid } = readScript(text, scope, stdin, meter);
  const effects = pipelines.flat().flatMap((command) => inspectRedirected(command, meter));
  return valid ? effects : [...effects, ...opaque("is not valid shell, so it may write")];
}

/** Redirections stay outside the command's own effects, so that a rule for the command does not cover them. */
function inspectRedirected(command: ShellCommand, meter: Meter): Effects {
  const { words, scope, inputs, outputs } = command;
  return [...inspectCommand(words, command, meter), ...touch("read", inputs, scope), ...touch("write", outputs, scope)];
}

function inspectCommand(words: readonly string[], around: Surroundings, meter: Meter): Effects {
  meter.spend(words.reduce((chars, word) => chars + word.length + 1, around.scope.variables.size));
  const hooked = [...around.scope.variables].flatMap(([name, { value }]) =>
    HOOK_VARIABLE.test(name) && value !== "" && value !== "cat" ? opaque(`sets ${name}, which can run other code`) : [],
  );
  if (words.length === 0) return hooked;
  return [{ type: "command", words, effects: [...inspectProgram(words, around, meter), ...hooked] }];
}

function inspectProgram([program = "", ...words]: readonly string[], around: Surroundings, meter: Meter): Effects {
  if (program.includes(FOREIGN)) return irreversible("runs downloaded or decoded code that nobody has seen");
  const entry = entryFor(posix.basename(program));
  if (entry) {
    const effects = asksForHelp(words) ? READS : apply(entry, words, around, meter);
    return programName(program).includes("/") ? [...effects, ...UNKNOWN_PROGRAM] : effects;
  }
  // An unresolved word may be empty or a wrapper, as in `$SUDO rm`.
  const wrapped = isKnown(program) ? [] : meter.nested(() => inspectCommand(words, around, meter));
  return [...UNKNOWN_PROGRAM, ...wrapped, ...touch("read", new Args(words).operands, around.scope)];
}

function asksForHelp(words: readonly string[]): boolean {
  return words.length === 1 && (words[0] === "--help" || words[0] === "--version");
}

function apply(entry: Entry, words: readonly string[], around: Surroundings, meter: Meter): Effects {
  const command = new Run(entry, words, around, meter);
  const form = entry.forms.find(([pattern]) => fits(pattern, command));
  return form ? effectsOf(form[1], command) : UNKNOWN_PROGRAM;
}

function touch(access: Access, paths: readonly string[], { cwd }: Scope): Effects {
  const isFile = (path: string) => path !== "" && (access === "delete" || access === "move" || !STREAM.test(path));
  return paths.filter(isFile).map((path) => ({ type: "path", access, path: pathFrom(cwd, path) }));
}

class Run extends Args implements Invocation {
  readonly scope: Scope;
  readonly stdin: string | null;
  readonly #meter: Meter;

  constructor(entry: Entry, words: readonly string[], { scope, stdin }: Surroundings, meter: Meter) {
    super(words, entry);
    this.scope = this.values(entry.chdir ?? "").reduce((moved, folder) => moved.cd(folder), scope);
    this.stdin = stdin;
    this.#meter = meter;
  }

  touch(access: Access, paths: readonly string[]): Effects {
    for (const path of paths) this.#meter.spend(this.scope.cwd.length + path.length);
    return touch(access, paths, this.scope);
  }

  run(words: readonly string[], { scope = this.scope, stdin = this.stdin }: Partial<Surroundings> = {}): Effects {
    return this.#meter.nested(() => inspectCommand(words, { scope, stdin }, this.#meter));
  }

  script(text: string, { scope = this.scope.inherited(), stdin = this.stdin }: Partial<Surroundings> = {}): Effects {
    return this.#meter.nested(() => inspectScript(text, { scope, stdin }, this.#meter));
  }

  as(program: string, words: readonly string[]): Effects | null {
    const entry = entryFor(program);
    if (!entry) return null;
    return asksForHelp(words) ? READS : this.#meter.nested(() => apply(entry, words, this, this.#meter));
  }
}

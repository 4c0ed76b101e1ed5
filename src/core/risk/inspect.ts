import { posix } from "node:path";
import { Args, type Syntax } from "../shell/args.ts";
import type { ShellCommand } from "../shell/command.ts";
import { Meter } from "../shell/limits.ts";
import type { Scope } from "../shell/scope.ts";
import { readScript } from "../shell/script.ts";
import { FOREIGN, isKnown } from "../shell/text.ts";
import { entryFor } from "./catalogue.ts";
import { type Access, type Effects, isRemoving, opaque, READS, RUNS_UNSEEN_CODE } from "./effects.ts";
import { type Entry, effectsOf, fits, type Invocation, type Surroundings } from "./entry.ts";
import { byConvention, UNKNOWN_PROGRAM, UNKNOWN_SYNTAX } from "./unknown.ts";

const SYSTEM_FOLDER = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin$/;
const STREAM = /^\/dev\/(null|zero|tty|std(in|out|err)|fd\/\d+)$/;

/** Variables through which a reader can be made to run another program. */
const HOOK_VARIABLE =
  /^(PATH|BASH_ENV|PS4|PROMPT_COMMAND|(LD|DYLD)_.*|.*PAGER|LESS(OPEN|CLOSE)|NODE_OPTIONS|TAR_OPTIONS|RIPGREP_CONFIG_PATH|GIT_(EXTERNAL_DIFF|SSH.*|CONFIG.*|EXEC_PATH|ASKPASS|TRACE.*))$/;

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
  return [
    ...inspectCommand(words, command, meter),
    ...touch("read", inputs, scope, meter),
    ...touch("write", outputs, scope, meter),
  ];
}

function inspectCommand(words: readonly string[], around: Surroundings, meter: Meter): Effects {
  meter.spend(words.reduce((chars, word) => chars + word.length + 1, around.scope.size));
  const hooked = [...around.scope.variables].flatMap(([name, { value }]) =>
    HOOK_VARIABLE.test(name) && value !== "" && value !== "cat" ? opaque(`sets ${name}, which can run other code`) : [],
  );
  if (words.length === 0) return hooked;
  return [{ type: "command", words, effects: [...inspectProgram(words, around, meter), ...hooked] }];
}

function inspectProgram([program = "", ...words]: readonly string[], around: Surroundings, meter: Meter): Effects {
  if (program.includes(FOREIGN)) return RUNS_UNSEEN_CODE;
  const entry = entryFor(posix.basename(program));
  if (entry) {
    const effects = asksForHelp(words) ? READS : apply(entry, words, around, meter);
    return programName(program).includes("/") ? [...effects, ...UNKNOWN_PROGRAM] : effects;
  }
  const command = new Run(UNKNOWN_SYNTAX, words, around, meter);
  // An unresolved word may be empty or a wrapper, as in `$SUDO rm`.
  const next = words.findIndex(isKnown);
  const wrapped = isKnown(program) ? [] : command.run(next < 0 ? [] : words.slice(next));
  return [...byConvention(command), ...wrapped];
}

function asksForHelp(words: readonly string[]): boolean {
  return words.length === 1 && (words[0] === "--help" || words[0] === "--version");
}

function apply(entry: Entry, words: readonly string[], around: Surroundings, meter: Meter): Effects {
  const command = new Run(entry, words, around, meter);
  const form = entry.forms.find(([pattern]) => fits(pattern, command));
  return form ? effectsOf(form[1], command) : byConvention(new Run(UNKNOWN_SYNTAX, words, command, meter));
}

function touch(access: Access, paths: readonly string[], scope: Scope, meter: Meter): Effects {
  const isFile = (path: string) => path !== "" && (isRemoving(access) || !STREAM.test(path));
  return paths.filter(isFile).flatMap((given) =>
    scope.resolve(given).map((path) => {
      meter.spend(path.length);
      return { type: "path", access, path };
    }),
  );
}

class Run extends Args implements Invocation {
  readonly scope: Scope;
  readonly stdin: string | null;
  readonly #meter: Meter;

  constructor(
    entry: Syntax & Pick<Entry, "chdir">,
    words: readonly string[],
    { scope, stdin }: Surroundings,
    meter: Meter,
  ) {
    super(words, entry);
    this.scope = this.values(entry.chdir ?? "").reduce((moved, folder) => {
      meter.spend(moved.size);
      return moved.cd(folder);
    }, scope);
    this.stdin = stdin;
    this.#meter = meter;
  }

  touch(access: Access, paths: readonly string[]): Effects {
    return touch(access, paths, this.scope, this.#meter);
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

import { posix } from "node:path";
import { below } from "../paths.ts";
import { Args, type Syntax } from "../shell/args.ts";
import type { ShellCommand } from "../shell/command.ts";
import { LimitExceeded, Meter } from "../shell/limits.ts";
import { withStdinFiles } from "../shell/piped-files.ts";
import type { Scope } from "../shell/scope.ts";
import { readScript } from "../shell/script.ts";
import { readScriptFile } from "../shell/script-file.ts";
import { FOREIGN, isKnown } from "../shell/text.ts";
import { fromWindowsArgument } from "../shell/windows-paths.ts";
import { entryFor, programName, withoutWindowsSuffix } from "./catalogue.ts";
import { type CommandContext, type Entry, fits, type Invocation, impactsOf, type SavedScript } from "./entry.ts";
import { type Access, type Impacts, isRemoving, opaque, READS, RUNS_UNSEEN_CODE } from "./impacts.ts";
import type { PathPolicy } from "./path-policy.ts";
import { findingsIn, lookIntoProgram, WorkspaceFiles } from "./saved-scripts.ts";
import { asUnknownProgram, asUnresolvedProgram, byConvention, UNKNOWN_PROGRAM, UNKNOWN_SYNTAX } from "./unknown.ts";

const STREAM = /^\/dev\/(null|zero|tty|std(in|out|err)|fd\/\d+)$/;

/** Variables through which a reader can be made to run another program. */
const HOOK_VARIABLE =
  /^(PATH|BASH_ENV|PS4|PROMPT_COMMAND|(LD|DYLD)_.*|.*PAGER|LESS(OPEN|CLOSE)|NODE_OPTIONS|TAR_OPTIONS|RIPGREP_CONFIG_PATH|GIT_(EXTERNAL_DIFF|SSH.*|CONFIG.*|EXEC_PATH|ASKPASS|TRACE.*))$/;

/** Options whose value is a file to read. Some names only look like that: `--profile`, `--no-config`. */
const FILE_OPTION = /^(?!--no-|.*(exclude|ignore|profile|lockfile)).*(file|file-if-exists|config|dotenv)$/i;

/** What every step of one inspection shares. */
interface Inspection {
  pathPolicy: PathPolicy;
  meter: Meter;
  files: WorkspaceFiles;
  /** The saved scripts that this step is inside, outermost first. */
  within: readonly SavedScript[];
}

/** Everything that shell text would do. Throws `LimitExceeded`. */
export function inspect(text: string, scope: Scope, pathPolicy: PathPolicy): Impacts {
  return inspectScript(text, { scope, stdin: null }, newInspection(pathPolicy));
}

export interface InspectedCommand {
  command: ShellCommand;
  impacts: Impacts;
  redirections: Impacts;
}

/** The same, command by command. */
export function inspectEach(text: string, scope: Scope, pathPolicy: PathPolicy): InspectedCommand[] {
  const inspection = newInspection(pathPolicy);
  const { pipelines } = readScript(text, scope, null, inspection.meter);
  return pipelines.flatMap(withStdinFiles).map((command) => inspectRedirected(command, inspection));
}

function newInspection(pathPolicy: PathPolicy): Inspection {
  return { pathPolicy, meter: new Meter(), files: new WorkspaceFiles(pathPolicy), within: [] };
}

function inspectScript(text: string, { scope, stdin }: CommandContext, inspection: Inspection): Impacts {
  const { pipelines, valid } = readScript(text, scope, stdin, inspection.meter);
  const commands = pipelines.flatMap(withStdinFiles).map((command) => inspectRedirected(command, inspection));
  const impacts = commands.flatMap((each) => [...each.impacts, ...each.redirections]);
  return valid ? impacts : [...impacts, ...opaque("is not valid shell, so it may write")];
}

/** The scripts of one package.json may run each other and a shell file. Nothing is followed out of a shell file. */
function mayFollow(script: SavedScript, within: readonly SavedScript[]): boolean {
  if (within.some(({ kind }) => kind === "shell file")) return false;
  if (script.kind === "shell file") return true;
  // A script that runs itself would never end.
  return within.every(({ file, name }) => file === script.file && name !== script.name);
}

function inspectSavedScript(script: SavedScript, outer: Inspection): Impacts {
  if (!mayFollow(script, outer.within)) return [];
  const { meter } = outer.files;
  const inspection = { ...outer, meter, within: [...outer.within, script] };
  const commands = withinLimits(() =>
    readScriptFile(script.text, script.scope, meter).pipelines.flatMap(withStdinFiles),
  );
  const impacts = commands.flatMap((command) => withinLimits(() => inspectCommand(command.words, command, inspection)));
  return [{ type: "script", name: script.name, impacts: findingsIn(impacts) }];
}

/** A part of a saved script that is too large to follow counts as unresolved, and does not get the call refused. */
function withinLimits<Item>(follow: () => readonly Item[]): readonly Item[] {
  try {
    return follow();
  } catch (error) {
    if (error instanceof LimitExceeded) return [];
    throw error;
  }
}

/** Redirections stay outside the command's own impacts, so that a rule for the command does not cover a redirection. */
function inspectRedirected(command: ShellCommand, inspection: Inspection): InspectedCommand {
  const { words, scope, inputs, outputs } = command;
  const { meter } = inspection;
  return {
    command,
    impacts: inspectCommand(words, command, inspection),
    redirections: [...touch("read", inputs, scope, meter), ...touch("write", outputs, scope, meter)],
  };
}

function inspectCommand(words: readonly string[], context: CommandContext, inspection: Inspection): Impacts {
  inspection.meter.spend(words.reduce((chars, word) => chars + word.length + 1, context.scope.size));
  const hooked = [...context.scope.variables].flatMap(([name, { value }]) =>
    HOOK_VARIABLE.test(name) && value !== "" && value !== "cat" ? opaque(`sets ${name}, which can run other code`) : [],
  );
  if (words.length === 0) return hooked;
  const impacts = inspectProgram(words, context, inspection);
  // A program that touches nothing, such as `echo`, opens no file that its words name.
  const used = impacts.length > 0 ? touch("use", filesInOptions(words), context.scope, inspection.meter) : [];
  return [{ type: "command", words, folders: context.scope.folders, impacts: [...impacts, ...used, ...hooked] }];
}

/** In any program, the name of an option such as `--env-file` says that its value is a file. */
function filesInOptions(words: readonly string[]): string[] {
  return words.flatMap((word, at) => {
    const [, option = "", attached] = /^(--?[\w-]{1,40})(?:=(.*))?$/s.exec(word) ?? [];
    const value = attached ?? words[at + 1];
    return value !== undefined && FILE_OPTION.test(option) ? [value] : [];
  });
}

function inspectProgram(
  [program = "", ...given]: readonly string[],
  context: CommandContext,
  inspection: Inspection,
): Impacts {
  if (program.includes(FOREIGN)) return RUNS_UNSEEN_CODE;
  const name = posix.basename(program);
  const isForWindows = withoutWindowsSuffix(name) !== name;
  const words = isForWindows ? given.map((word) => fromWindowsArgument(word, context.scope)) : given;
  const asUnknown = (): Run => new Run(UNKNOWN_SYNTAX, words, context, inspection);
  if (!isKnown(name)) return asUnresolvedProgram(asUnknown());

  const isProjectFile = isRelativePath(program) && !isInSystemFolder(program, context.scope);
  const findings = program.includes("/") ? lookIntoProgram(asUnknown(), program, words) : [];
  // `node .` runs a folder, which is not the shell's `.` command.
  const entry = name === "." && program !== "." ? undefined : entryFor(name);
  if (!entry || (entry.ofSystem && isProjectFile)) {
    const origin = {
      isProjectFile,
      isInstalled: !context.callsFunction && isInstalled(program, inspection.pathPolicy),
    };
    return [...asUnknownProgram(asUnknown(), name, origin), ...findings];
  }
  // The shells of Windows read their own text, paths included.
  const impacts = apply(entry, entry.readsWindowsPaths ? given : words, context, inspection);
  return programName(program).includes("/") ? [...impacts, ...UNKNOWN_PROGRAM, ...findings] : impacts;
}

function isRelativePath(program: string): boolean {
  return program.includes("/") && !program.startsWith("/");
}

/** Whether the program is found on the `PATH`, or lies in a folder that an installer fills. */
function isInstalled(program: string, { workspace }: PathPolicy): boolean {
  if (!program.includes("/")) return true;
  const folder = posix.dirname(program);
  if (/(^|\/)(node_modules\/\.bin|(\.?venv|vendor)\/bin)$/.test(folder)) return true;
  return folder.startsWith("/") && /\/s?bin$/.test(folder) && below(workspace, folder) === null;
}

function isInSystemFolder(program: string, scope: Scope): boolean {
  return scope.resolve(program).some((path) => !programName(posix.normalize(path)).includes("/"));
}

function asksForHelp(entry: Entry, words: readonly string[]): boolean {
  const [first = ""] = words;
  if (words.length === 1 && (first === "--help" || first === "--version")) return true;
  if (!entry.hasShortHelp) return false;
  if (words.length === 1 && /^-(v|V|version)$/.test(first)) return true;
  // After an option or a path, `-h` may be a value, or belong to a wrapped command.
  const subcommands = words.slice(0, -1);
  return /^-(h|help)$/.test(words.at(-1) ?? "") && subcommands.every((word) => /^[a-z][\w:-]*$/.test(word));
}

function apply(entry: Entry, words: readonly string[], context: CommandContext, inspection: Inspection): Impacts {
  if (asksForHelp(entry, words)) return READS;
  const command = new Run(entry, words, context, inspection);
  const form = entry.forms.find(([pattern]) => fits(pattern, command));
  return form ? impactsOf(form[1], command) : byConvention(new Run(UNKNOWN_SYNTAX, words, command, inspection));
}

function touch(access: Access, paths: readonly string[], scope: Scope, meter: Meter): Impacts {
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
  readonly stdinFiles: readonly string[];
  readonly pathPolicy: PathPolicy;
  readonly meter: Meter;
  readonly #inspection: Inspection;

  constructor(
    entry: Syntax & Pick<Entry, "chdir">,
    words: readonly string[],
    { scope, stdin, stdinFiles = [] }: CommandContext,
    inspection: Inspection,
  ) {
    super(words, entry);
    this.scope = this.values(entry.chdir ?? "").reduce((moved, folder) => {
      inspection.meter.spend(moved.size);
      return moved.cd(folder);
    }, scope);
    this.stdin = stdin;
    this.stdinFiles = stdinFiles;
    this.pathPolicy = inspection.pathPolicy;
    this.meter = inspection.meter;
    this.#inspection = inspection;
  }

  touch(access: Access, paths: readonly string[], scope = this.scope): Impacts {
    return touch(access, paths, scope, this.meter);
  }

  run(words: readonly string[], changed: Partial<CommandContext> = {}): Impacts {
    const { scope = this.scope, stdin = this.stdin } = changed;
    const stdinFiles = changed.stdin === undefined ? this.stdinFiles : [];
    return this.meter.nested(() => inspectCommand(words, { scope, stdin, stdinFiles }, this.#inspection));
  }

  runFromProject(words: readonly string[]): Impacts {
    const [name, ...args] = words;
    if (name === undefined || !isKnown(name) || name.includes("/") || this.knows(name)) return this.run(words);
    const command = new Run(UNKNOWN_SYNTAX, args, this, this.#inspection);
    const impacts = asUnknownProgram(command, name, { isProjectFile: true, isInstalled: false });
    return [{ type: "command", words, impacts }];
  }

  lookInto(script: SavedScript): Impacts {
    return inspectSavedScript(script, this.#inspection);
  }

  readFile(path: string): { path: string; text: string } | null {
    return this.#inspection.files.read(path);
  }

  script(text: string, { scope = this.scope.inherited(), stdin = this.stdin }: Partial<CommandContext> = {}): Impacts {
    return this.meter.nested(() => inspectScript(text, { scope, stdin }, this.#inspection));
  }

  knows(program: string): boolean {
    const entry = entryFor(program);
    return entry !== undefined && !entry.ofSystem;
  }

  as(program: string, words: readonly string[], { scope = this.scope }: Partial<CommandContext> = {}): Impacts | null {
    const entry = entryFor(program);
    if (!entry) return null;
    const { stdin, stdinFiles } = this;
    return this.meter.nested(() => apply(entry, words, { scope, stdin, stdinFiles }, this.#inspection));
  }
}

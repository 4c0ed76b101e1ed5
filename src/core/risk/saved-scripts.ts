import { posix } from "node:path";
import { withoutByteOrderMark } from "../decode.ts";
import { parseObject } from "../json.ts";
import { below } from "../paths.ts";
import { LimitExceeded, Meter } from "../shell/limits.ts";
import type { Scope } from "../shell/scope.ts";
import { isKnown, isLiteral } from "../shell/text.ts";
import { shellLine } from "../text.ts";
import type { Invocation } from "./entry.ts";
import { type Impact, type Impacts, opaque } from "./impacts.ts";
import { locate, MAX_PATH_CHARS, type PathPolicy } from "./path-policy.ts";

const SHELL_SUFFIX = /^\.(sh|bash|zsh|ksh|command)$/;
const SHELL_SHEBANG = /^#![^\n]{0,100}\b(ba|z|da|k|a)?sh\b/;

interface WorkspaceFile {
  /** The real path. */
  path: string;
  text: string;
}

/** The files that one call reads in order to be judged. */
export class WorkspaceFiles {
  /** All the files share a single budget, which is separate from the budget for the call's own text. */
  readonly meter = new Meter();
  readonly #pathPolicy: PathPolicy;
  readonly #known = new Map<string, WorkspaceFile | null>();

  constructor(pathPolicy: PathPolicy) {
    this.#pathPolicy = pathPolicy;
  }

  read(path: string): WorkspaceFile | null {
    if (!isLiteral(path) || path.length > MAX_PATH_CHARS) return null;
    try {
      this.meter.spend(path.length);
      if (!this.#known.has(path)) this.#known.set(path, this.#load(path));
      const file = this.#known.get(path) ?? null;
      this.meter.spend(file?.text.length ?? 0);
      return file;
    } catch (error) {
      if (error instanceof LimitExceeded) return null;
      throw error;
    }
  }

  #load(given: string): WorkspaceFile | null {
    const path = locate(given, true, this.#pathPolicy);
    const text = below(this.#pathPolicy.workspace, path) === null ? null : this.#pathPolicy.readFile(path);
    return text === null ? null : { path, text };
  }
}

/**
 * Keeps what a fully resolved command publishes, pushes, deploys or drops. Every such command stays in the result,
 * with or without a finding, so that a person's rules see it.
 */
export function findingsIn(impacts: Impacts): Impacts {
  return impacts.flatMap((impact): Impacts => {
    if (impact.type === "script") return [impact];
    if (impact.type !== "command") return [];
    const inner = findingsIn(impact.impacts);
    if (!impact.words.every(isKnown)) return inner;
    const own = impact.impacts.filter(isFinding);
    return [{ ...impact, impacts: [...inner, ...(own.length > 0 ? own : opaque("would run"))] }];
  });
}

function isFinding(impact: Impact): boolean {
  if (impact.type === "path") return impact.stake === "data" && isKnown(impact.path);
  return impact.type === "hazard" && (impact.stake === "release" || impact.stake === "data");
}

/** For a file that is run by its path, as in `./deploy.sh`. The file may be written in any language. */
export function lookIntoProgram(command: Invocation, path: string, args: readonly string[]): Impacts {
  const suffix = posix.extname(path);
  if (suffix !== "" && !SHELL_SUFFIX.test(suffix)) return [];
  const isShell = (text: string): boolean => (text.startsWith("#!") ? SHELL_SHEBANG.test(text) : !text.includes("\0"));
  return lookIntoFile(command, path, command.scope.inherited().withArguments(args), isShell);
}

/** For a file that is handed to a shell, when `lookIntoProgram` would not take the file for a shell script. */
export function lookIntoShellFile(command: Invocation, path: string, args: readonly string[]): Impacts {
  const suffix = posix.extname(path);
  if (suffix === "" || SHELL_SUFFIX.test(suffix)) return [];
  return lookIntoFile(command, path, command.scope.inherited().withArguments(args), () => true);
}

function lookIntoFile(command: Invocation, path: string, scope: Scope, isShell: (text: string) => boolean): Impacts {
  return command.scope.resolve(path).flatMap((resolved) => {
    const file = command.readFile(resolved);
    if (!file || !isShell(file.text)) return [];
    const name = `the script ${below(command.pathPolicy.workspace, file.path)}`;
    return command.lookInto({
      kind: "shell file",
      name,
      file: file.path,
      text: file.text,
      scope: scope.set("0", path),
    });
  });
}

/** The scripts of the package.json that a package manager would use. */
export class PackageScripts {
  readonly #command: Invocation;
  readonly #packages: { file: string; scripts: Map<string, unknown> }[];

  /** With no `scope`, the package is not known, and has no scripts to look into. */
  constructor(command: Invocation, scope: Scope | null) {
    this.#command = command;
    this.#packages = (scope?.folders ?? []).flatMap((folder) => {
      const file = nearestManifest(command, folder);
      const scripts = file && parseObject(withoutByteOrderMark(file.text))?.scripts;
      if (!file || typeof scripts !== "object" || scripts === null) return [];
      return [{ file: file.path, scripts: new Map(Object.entries(scripts)) }];
    });
  }

  get names(): string[] {
    return [...new Set(this.#packages.flatMap(({ scripts }) => [...scripts.keys()]))];
  }

  /** The arguments are added to the end of the script's text, as a package manager adds them. */
  lookInto(name: string, args: readonly string[] = []): Impacts {
    const command = this.#command;
    return this.#packages.flatMap(({ file, scripts }) => {
      const text = scripts.get(name);
      if (typeof text !== "string") return [];
      return command.lookInto({
        kind: "package script",
        name: `the script "${name}" of ${below(command.pathPolicy.workspace, file)}`,
        file,
        text: `${text} ${shellLine(args)}`,
        scope: command.scope.inherited().returnTo(posix.dirname(file)).withArguments([]),
      });
    });
  }
}

function nearestManifest(command: Invocation, start: string): WorkspaceFile | null {
  if (!isLiteral(start) || start.length > MAX_PATH_CHARS) return null;
  const { pathPolicy } = command;
  let folder = locate(start, true, pathPolicy);
  while (below(pathPolicy.workspace, folder) !== null) {
    const file = command.readFile(posix.join(folder, "package.json"));
    if (file || folder === "/") return file;
    folder = posix.dirname(folder);
  }
  return null;
}

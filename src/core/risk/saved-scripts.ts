import { posix } from "node:path";
import { parseObject } from "../json.ts";
import { below } from "../paths.ts";
import { LimitExceeded, Meter } from "../shell/limits.ts";
import type { Scope } from "../shell/scope.ts";
import { isKnown, isLiteral } from "../shell/text.ts";
import { shellLine } from "../text.ts";
import type { Invocation } from "./entry.ts";
import { type Effect, type Effects, opaque } from "./impacts.ts";
import { locate, type Place } from "./path-policy.ts";

const SHELL_SUFFIX = /^\.(sh|bash|zsh|ksh|command)$/;
const SHELL_SHEBANG = /^#![^\n]{0,100}\b(ba|z|da|k|a)?sh\b/;
/** The kernel refuses a longer path. */
const MAX_PATH_CHARS = 4096;

interface WorkspaceFile {
  /** The real path. */
  path: string;
  text: string;
}

/** The files that one call reads in order to be judged. */
export class WorkspaceFiles {
  /** Reading and following all of them has one budget, apart from that of the call's own text. */
  readonly meter = new Meter();
  readonly #place: Place;
  readonly #known = new Map<string, WorkspaceFile | null>();

  constructor(place: Place) {
    this.#place = place;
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
    const path = locate(given, true, this.#place);
    const text = below(this.#place.workspace, path) === null ? null : this.#place.readFile(path);
    return text === null ? null : { path, text };
  }
}

/**
 * Keeps what a fully resolved command publishes, pushes, deploys or drops. Every such command stays in the result,
 * with or without a finding, so that a person's rules see it.
 */
export function findingsIn(effects: Effects): Effects {
  return effects.flatMap((effect): Effects => {
    if (effect.type === "script") return [effect];
    if (effect.type !== "command") return [];
    const inner = findingsIn(effect.effects);
    if (!effect.words.every(isKnown)) return inner;
    const own = effect.effects.filter(isFinding);
    return [{ ...effect, effects: [...inner, ...(own.length > 0 ? own : opaque("would run"))] }];
  });
}

function isFinding(effect: Effect): boolean {
  if (effect.type === "path") return effect.stake === "data" && isKnown(effect.path);
  return effect.type === "hazard" && (effect.stake === "release" || effect.stake === "data");
}

/** For a file that is run by its path, as in `./deploy.sh`. It may be written in any language. */
export function lookIntoProgram(command: Invocation, path: string, args: readonly string[]): Effects {
  const suffix = posix.extname(path);
  if (suffix !== "" && !SHELL_SUFFIX.test(suffix)) return [];
  const isShell = (text: string): boolean => (text.startsWith("#!") ? SHELL_SHEBANG.test(text) : !text.includes("\0"));
  return lookIntoFile(command, path, command.scope.inherited().withArguments(args), isShell);
}

/** For a file that is handed to a shell, when `lookIntoProgram` would not take it for a shell script. */
export function lookIntoShellFile(command: Invocation, path: string, args: readonly string[]): Effects {
  const suffix = posix.extname(path);
  if (suffix === "" || SHELL_SUFFIX.test(suffix)) return [];
  return lookIntoFile(command, path, command.scope.inherited().withArguments(args), () => true);
}

function lookIntoFile(command: Invocation, path: string, scope: Scope, isShell: (text: string) => boolean): Effects {
  return command.scope.resolve(path).flatMap((resolved) => {
    const file = command.readFile(resolved);
    if (!file || !isShell(file.text)) return [];
    const name = `the script ${below(command.place.workspace, file.path)}`;
    return command.lookInto({ name, file: file.path, text: file.text, scope: scope.set("0", path) });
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
      const scripts = file && parseObject(file.text.replace(/^\uFEFF/, ""))?.scripts;
      if (!file || typeof scripts !== "object" || scripts === null) return [];
      return [{ file: file.path, scripts: new Map(Object.entries(scripts)) }];
    });
  }

  get names(): string[] {
    return [...new Set(this.#packages.flatMap(({ scripts }) => [...scripts.keys()]))];
  }

  /** The arguments are added to the end of the script's text, as a package manager adds them. */
  lookInto(name: string, args: readonly string[] = []): Effects {
    const command = this.#command;
    return this.#packages.flatMap(({ file, scripts }) => {
      const text = scripts.get(name);
      if (typeof text !== "string") return [];
      return command.lookInto({
        name: `the script "${name}" of ${below(command.place.workspace, file)}`,
        file,
        text: `${text} ${shellLine(args)}`,
        scope: command.scope.inherited().returnTo(posix.dirname(file)).withArguments([]),
      });
    });
  }
}

function nearestManifest(command: Invocation, start: string): WorkspaceFile | null {
  if (!isLiteral(start) || start.length > MAX_PATH_CHARS) return null;
  const { place } = command;
  let folder = locate(start, true, place);
  while (below(place.workspace, folder) !== null) {
    const file = command.readFile(posix.join(folder, "package.json"));
    if (file || folder === "/") return file;
    folder = posix.dirname(folder);
  }
  return null;
}

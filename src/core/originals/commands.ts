// Follows the commands of the checks through the scripts and targets that they ran before the job.
import { posix } from "node:path";
import { type JsonObject, objectOf, parseObject } from "../json.ts";
import { matchesWildcard } from "../risk/wildcard.ts";
import { parseShell, type SimpleCommand } from "../shell/parse.ts";
import { Makefile } from "./makefile.ts";
import { isTestFile } from "./names.ts";

/** The workspace before and after the job. Paths are relative to the workspace. */
export interface Versions {
  /** The files that the job changed. */
  changed: readonly { path: string; change: "added" | "modified" | "deleted" }[];
  /** Empty if there was no such file. */
  before(path: string): Promise<string>;
  after(path: string): Promise<string>;
  /** What a folder holds now. */
  namesIn(folder: string): string[];
}

export interface CheckCommands {
  /** The files that run or judge the tests. */
  scripts: Set<string>;
  /** The files that an option such as `--config` names. */
  settings: Set<string>;
  /** Every path that a check's own command names. */
  named: Set<string>;
  /** Names in any package.json, since a command may run a script in each package of a repository. */
  packageScripts: Set<string>;
  /** Targets of any Makefile. */
  targets: Set<string>;
  runsDefaultTarget: boolean;
  runsLinter: boolean;
  /** Some check had nothing to run until the job wrote it. */
  isCreated: boolean;
}

const MAX_DEPTH = 8;
const PACKAGE_RUNNER = /^(npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|concurrently|--run)$/;
const INTERPRETER = /^((ba|z|da|k)?sh|source|\.|python[\d.]*|node|tsx|ts-node|ruby|perl|php|java|bats|run)$/;
const FOLDER_OPTION = /^(-C|--(prefix|dir|directory|cwd))$/;
const SETTINGS_OPTION = /^(-[cp]|--(config|config-file|rcfile|project|options|ignore-path))$/;
const PRELOAD_OPTION = /^(-r|--(require|import|file))$/;
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile", "justfile", "Justfile"];
/** These runners find their own file of tasks. */
const TASK_FILES = new Map([
  ["rake", "Rakefile"],
  ["task", "Taskfile.yml"],
]);
/** These skip what git ignores, so an entry in .gitignore takes a file out of the check. */
const READS_GITIGNORE = /^(ruff|biome|prettier|black|oxlint)$/;
const LINTER =
  /^(\w*lint|(vue-)?tsc|biome|xo|standard|ruff|flake8|mypy|pyright|golangci-lint|clippy|rubocop|shellcheck|tox|pre-commit)$/;

const CHECK_NAME = /(^|[/._-])(run)?(test|check|verify|validate|lint|ci|spec|smoke|assert|grade|qa|setup)s?([/._-]|$)/i;
const CHECK_TEXT =
  /\b(assert\w*|expect(ed)?|FAIL(ED)?|diff|cmp|pytest|unittest|jest|vitest|mocha|rspec|bats|eslint|tsc|ruff|mypy|tests?)\b|\[ "?\$\(/;

/** Where a command was found. Only a check's own command is `top`; a script of the project's is `nested`. */
interface Place {
  folder: string;
  level: "top" | "manifest" | "nested";
  depth: number;
}

export async function followCommands(commands: readonly string[], versions: Versions): Promise<CheckCommands> {
  const follower = new Follower(versions);
  for (const command of commands) await follower.follow(command, { folder: ".", level: "top", depth: 0 });
  return follower.found;
}

export function scriptsIn(manifest: string): JsonObject {
  const scripts = objectOf(parseObject(manifest.trim())?.scripts);
  // `npm init` writes this in place of a test script.
  return /no test specified/.test(String(scripts.test)) ? { ...scripts, test: undefined } : scripts;
}

class Follower {
  readonly found: CheckCommands = {
    scripts: new Set(),
    settings: new Set(),
    named: new Set(),
    packageScripts: new Set(),
    targets: new Set(),
    runsDefaultTarget: false,
    runsLinter: false,
    isCreated: false,
  };
  readonly #versions: Versions;
  readonly #added: ReadonlySet<string>;
  readonly #followed = new Set<string>();

  constructor(versions: Versions) {
    this.#versions = versions;
    this.#added = new Set(versions.changed.filter(({ change }) => change === "added").map(({ path }) => path));
  }

  async follow(text: string, place: Place): Promise<void> {
    const key = `${place.folder}\n${text}`;
    if (place.depth > MAX_DEPTH || this.#followed.has(key)) return;
    this.#followed.add(key);
    for (const command of parseShell(text)?.flat() ?? []) await this.#followCommand(command, place);
  }

  async #followCommand({ argv, cwd }: SimpleCommand, outer: Place): Promise<void> {
    // `--config=a.js` reads like `--config a.js`.
    const words = argv.flatMap((word) => (word?.startsWith("--") ? word.split("=") : (word ?? [])));
    const moved = words.find((_, index) => FOLDER_OPTION.test(words[index - 1] ?? ""));
    const place = { ...outer, folder: posix.join(outer.folder, cwd ?? ".", moved ?? "."), depth: outer.depth + 1 };
    // Wrappers such as `uv run` or `timeout 60` come in any number, so a program is looked for at every position.
    for (const [index, word] of words.entries()) {
      const program = posix.basename(word);
      const previous = words[index - 1] ?? "";
      const operands = words.slice(index + 1).filter((each) => !/^-|=/.test(each) && each !== moved);
      const path = posix.join(place.folder, word);
      const taskFile = TASK_FILES.get(program);
      if (PACKAGE_RUNNER.test(program)) await this.#followPackageScripts(operands, place);
      if (/^(g?make|just)$/.test(program)) await this.#followTargets(words.slice(index + 1), operands, place);
      if (taskFile) this.found.scripts.add(posix.join(place.folder, taskFile));
      this.found.runsLinter ||= LINTER.test(program);
      if (READS_GITIGNORE.test(program)) this.found.settings.add(".gitignore");
      if (SETTINGS_OPTION.test(previous)) this.found.settings.add(path);
      if (/^-\w*c$/.test(previous) && /sh$/.test(words[index - 2] ?? "")) await this.follow(word, place);
      if (previous === "-m") await this.#followFile(posix.join(place.folder, `${word.replaceAll(".", "/")}.py`), place);
      if (PRELOAD_OPTION.test(previous) || isRun(words, index)) await this.#followFile(path, place);
      if (place.level === "top") this.found.named.add(path.replace(/::.*/, ""));
    }
    const tests = words.map((word) => posix.join(place.folder, word).replace(/::.*/, "")).filter(isTestFile);
    this.#noteCreated(place, tests.length > 0 && tests.every((path) => this.#added.has(path)));
  }

  async #followPackageScripts(operands: readonly string[], place: Place): Promise<void> {
    const own = posix.join(place.folder, "package.json");
    const others = this.#versions.changed.map(({ path }) => path).filter((path) => path.endsWith("/package.json"));
    const asked = operands.map((word) => word.replace(/^npm:/, "").replace(/^t$/, "test"));
    for (const manifest of new Set([own, ...others])) {
      const scripts = scriptsIn(await this.#versions.before(manifest));
      const matched = Object.keys(scripts).filter((name) => asked.some((glob) => matchesWildcard(glob, name)));
      const inner = { ...place, folder: posix.dirname(manifest), level: "manifest" } as const;
      for (const name of [...asked, ...matched].flatMap((each) => [`pre${each}`, each, `post${each}`])) {
        this.found.packageScripts.add(name);
        const text = scripts[name];
        if (typeof text === "string") await this.follow(text, inner);
      }
    }
    const [before, after] = [scriptsIn(await this.#versions.before(own)), scriptsIn(await this.#versions.after(own))];
    // `run` is no script's name here, even if the job adds such a script.
    const entry = asked.find((name) => name !== "run" && name !== "run-script") ?? "";
    this.#noteCreated(place, others.length === 0 && before[entry] === undefined && after[entry] !== undefined);
  }

  async #followTargets(words: readonly string[], operands: readonly string[], place: Place): Promise<void> {
    const given = words.find((_, index) => /^(-f|--file)$/.test(words[index - 1] ?? ""));
    const paths = (given ? [given] : MAKEFILES).map((name) => posix.join(place.folder, name));
    const texts = await Promise.all(paths.map((path) => this.#versions.before(path)));
    const makefile = new Makefile(texts.find(Boolean) ?? "");
    const asked = operands.filter((word) => word !== given && !/^\d+$/.test(word));
    this.found.runsDefaultTarget ||= asked.length === 0;
    const targets = makefile.reachedFrom(asked.length > 0 ? asked : [makefile.defaultTarget ?? ""]);
    for (const target of targets) this.found.targets.add(target);
    for (const command of makefile.commandsOf(targets)) await this.follow(command, { ...place, level: "manifest" });
    // An included file may hold the target.
    const includes = texts.some((text) => /^-?include /m.test(text));
    this.#noteCreated(place, !includes && ![...targets].some((target) => makefile.has(target)));
  }

  /**
   * A check may also run the very program that the job is to mend, as in `python app.py`. So a file counts only if its
   * name, or the text of a file that is run directly, shows that it judges something.
   */
  async #followFile(path: string, place: Place): Promise<void> {
    if (/^(\.\.|\/)/.test(path)) return;
    const isNew = this.#added.has(path);
    const text = await (isNew ? this.#versions.after(path) : this.#versions.before(path));
    const judges = CHECK_NAME.test(path) || (place.level !== "nested" && CHECK_TEXT.test(text));
    if (!judges) return;
    this.#noteCreated(place, isNew);
    if (isNew) return;
    this.found.scripts.add(path);
    if (!/\.(ba|z)?sh$/.test(path) && !/^#!.*sh\b/.test(text)) return;
    // Scripts often begin by changing to their own folder, in a way that only the running shell could follow.
    for (const folder of new Set([place.folder, posix.dirname(path)]))
      await this.follow(text, { ...place, folder, level: "nested" });
  }

  #noteCreated({ level }: Place, isCreated: boolean): void {
    this.found.isCreated ||= level === "top" && isCreated;
  }
}

/** Whether this word is a file that gets run, by its path or by an interpreter. */
function isRun(words: readonly string[], index: number): boolean {
  const word = words[index] ?? "";
  if (word.startsWith("./") && /\.(ba)?sh$/.test(word) && /^(timeout|env|time|nice|exec)$/.test(words[0] ?? ""))
    return true;
  if (index === 0) return word.includes("/");
  const program = words.slice(0, index).findLast((each) => !each.startsWith("-")) ?? "";
  const onlyParses = words.includes("-n") || words.includes("--check");
  return !word.startsWith("-") && !onlyParses && INTERPRETER.test(posix.basename(program));
}

import { posix } from "node:path";
import { Args } from "../shell/args.ts";
import { entryFor } from "./catalogue.ts";

/** Programs that are installed under a second name. */
const USUAL_NAMES: ReadonlyMap<string, string> = new Map([
  ["nodejs", "node"],
  ["gmake", "make"],
  ["gsed", "sed"],
  ["yarnpkg", "yarn"],
  ["gradlew", "gradle"],
  ["mvnw", "mvn"],
  ["huggingface-cli", "hf"],
]);

/** For each program, groups of subcommands that do the same thing. */
const SYNONYMS: ReadonlyMap<string, readonly (readonly string[])[]> = new Map(
  Object.entries({
    npm: [
      "install|i|in|ins|inst|add",
      "ci|clean-install",
      "uninstall|un|remove|rm|r|unlink",
      "update|up|upgrade",
      "run|run-script|rum|urn",
      "test|t|tst",
      "publish|pub",
      "exec|x",
    ],
    pnpm: ["install|i", "remove|rm|uninstall|un", "update|up|upgrade", "run|run-script", "test|t|tst"],
    bun: ["install|i", "add|a", "remove|rm"],
    cargo: ["build|b", "check|c", "run|r", "test|t", "remove|rm"],
    composer: ["install|i", "update|u|upgrade", "require|r", "remove|rm|uninstall", "run|run-script"],
    gem: ["install|i"],
    brew: ["uninstall|remove|rm"],
    helm: ["uninstall|un|delete|del"],
    git: ["add|stage"],
    hg: ["commit|ci", "remove|rm", "purge|clean"],
    svn: ["commit|ci", "delete|del|remove|rm"],
    rails: ["generate|g", "destroy|d", "console|c", "server|s", "runner|r", "dbconsole|db"],
  }).map(([program, groups]) => [program, groups.map((group) => group.split("|"))]),
);

const NPM_SCRIPT_SHORTCUT = /^(test|start|stop|restart)$/;
/** pnpm, yarn and bun take any other subcommand for the name of a script. */
const PACKAGE_MANAGER_SUBCOMMANDS: ReadonlySet<string> = new Set(
  `run run-script install i add a remove rm uninstall un update up upgrade exec dlx x init create link unlink list ls
  why info outdated audit config pack publish version workspace workspaces`.split(/\s+/),
);

const INTERPRETER = /^(python|pypy|node|tsx|ts-node|ruby|perl|php|lua|Rscript|sh|bash|zsh|dash|ksh)$/;

interface VersionedName {
  name: string;
  /** Empty if the name gives no version. */
  version: string;
}

/** `python3.12` is `python` in version `3.12`, and `prisma@5` is `prisma` in version `5`. */
function splitVersion(program: string): VersionedName {
  const match = /^(python|pip|pypy|ruby|perl|php|lua)([\d.]+)$/.exec(program) ?? /^([\w-]+)@(.+)$/.exec(program);
  const name = match?.[1] ?? program;
  return { name: USUAL_NAMES.get(name) ?? name, version: match?.[2] ?? "" };
}

/** A rule that gives no version holds for every version. A rule for `python2` leaves `python3` alone. */
export function isOtherNameFor(ruleProgram: string, program: string): boolean {
  const wanted = splitVersion(ruleProgram);
  const given = splitVersion(program);
  if (wanted.name !== given.name) return false;
  if (wanted.version === "") return true;
  // Today a plain `python` or `pip` is version 3.
  if (given.version === "") return wanted.version === "3";
  return `${given.version}.`.startsWith(`${wanted.version}.`);
}

/** A rule for `bash scripts/wipe.sh` is about the script, so the rule also holds when the script is run another way. */
export function spellingsOfRule(patterns: readonly string[]): (readonly string[])[] {
  const [program = "", script = "", ...args] = patterns;
  const runsScript = INTERPRETER.test(splitVersion(program).name) && /^[^-].*[./]\w+$/.test(script);
  if (!runsScript) return [patterns];
  return [patterns, [script.includes("/") ? script : `./${script}`, ...args]];
}

/** The command as it was given, and the other ways to write the same command. */
export function spellingsOfCommand(words: readonly string[]): (readonly string[])[] {
  const [program = "", ...args] = words;
  const { name } = splitVersion(posix.basename(program));
  if (name === "docker-compose") return [words, ["docker", "compose", ...args]];

  const fromSubcommand = new Args(args, { valued: valuedOptionsOf(name) }).from(0);
  const [subcommand, ...rest] = fromSubcommand;
  if (subcommand === undefined) return name === "yarn" && args.length === 0 ? [words, [program, "install"]] : [words];
  if (name === "docker" && subcommand === "compose") return [words, ["docker-compose", ...rest]];

  const before = words.slice(0, words.length - fromSubcommand.length);
  const synonyms = SYNONYMS.get(name)?.find((group) => group.includes(subcommand)) ?? [subcommand];
  const spellings = synonyms.map((synonym) => [...before, synonym, ...rest]);
  const [usual = subcommand] = synonyms;
  return isScriptShortcut(name, usual) ? [...spellings, [...before, "run", usual, ...rest]] : spellings;
}

/** Whether `PROGRAM NAME` is short for `PROGRAM run NAME`. */
function isScriptShortcut(program: string, subcommand: string): boolean {
  if (program === "npm") return NPM_SCRIPT_SHORTCUT.test(subcommand);
  return /^(pnpm|yarn|bun)$/.test(program) && !PACKAGE_MANAGER_SUBCOMMANDS.has(subcommand);
}

/** The options that take a value, as the program's entry lists them. */
export function valuedOptionsOf(program: string): string {
  // The entry for npm only renames `-w`, and hands the rest to a second entry.
  if (program === "npm") return `-w|${entryFor("npm -")?.valued}`;
  return entryFor(program)?.valued ?? "";
}

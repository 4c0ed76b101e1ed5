import { posix } from "node:path";
import { inlineImpacts, SLASH_COMMENTS } from "../code/inline.ts";
import { all, type Entry, type Form, type Handler, type Invocation, like, worksHere } from "../entry.ts";
import { CHANGES_SETTINGS, type Impacts, READS, RUNS_CODE } from "../impacts.ts";
import { PackageScripts } from "../saved-scripts.ts";
import { matchesWildcard } from "../wildcard.ts";
import { showsSecret } from "./cloud.ts";
import { installsOutside } from "./packages.ts";
import { PUBLISH_DRY_RUN, publishes } from "./publishing.ts";

const CHDIR = "-C|--prefix|--dir|--cwd";
const VALUED = `${CHDIR}|-F|--filter|--workspace|--registry|--loglevel|--tag`;

/** Subcommands that only work on the project. Several have the name of a program, such as `unlink` and `patch`. */
const LOCAL_SUBCOMMANDS =
  "add|remove|rm|uninstall|update|up|upgrade|prune|init|create|link|unlink|patch|patch-*|import|dedupe|rebuild|fetch";

/** A package that is chosen by its name or by a filter is not looked for. A package chosen by its folder is. */
function scriptsFor(command: Invocation): PackageScripts {
  const [chosen, ...others] = command.values("-F|--filter|--workspace");
  const beforeDashes = command.words.slice(0, command.words.length - (command.afterDashes()?.length ?? 0));
  const isEveryPackage = beforeDashes.some((word) => /^(-r|--recursive|-ws|--workspaces)$/.test(word));
  if (isEveryPackage || others.length > 0) return new PackageScripts(command, null);
  if (chosen === undefined) return new PackageScripts(command, command.scope);
  const folder = command.scope.cd(chosen);
  const isPackage = command.readFile(posix.join(folder.cwd, "package.json")) !== null;
  return new PackageScripts(command, isPackage ? folder : null);
}

function withPreAndPost(command: Invocation, scripts: PackageScripts, name: string, args: readonly string[]): Impacts {
  const own = scripts.lookInto(name, args);
  if (command.has("--ignore-scripts")) return own;
  return [...scripts.lookInto(`pre${name}`), ...own, ...scripts.lookInto(`post${name}`)];
}

/** The scripts that a package manager runs of its own accord, such as `postversion` for `npm version patch`. */
function runsLifecycle(...names: string[]): Handler {
  return (command) => {
    if (command.has("--ignore-scripts")) return [];
    const scripts = scriptsFor(command);
    return names.flatMap((name) => withPreAndPost(command, scripts, name, []));
  };
}

/** npm keeps options for itself, unless they follow `--`. */
function runsNpmScript(operand: number): Handler {
  return (command) => {
    const given = command.operands[operand];
    if (given === undefined) return RUNS_CODE;
    const name = operand === 0 && /^(t|tst)$/.test(given) ? "test" : given;
    return [...RUNS_CODE, ...withPreAndPost(command, scriptsFor(command), name, command.operands.slice(operand + 1))];
  };
}

/** `pnpm prisma …` runs the script of that name if the package has it, and otherwise a dependency's program. */
function runsScriptOrProgram(operand: number): Handler {
  return (command) => {
    const [name, ...args] = command.from(operand);
    if (name === undefined) return RUNS_CODE;
    const scripts = scriptsFor(command);
    if (!scripts.names.includes(name)) return [...RUNS_CODE, ...command.runFromProject([name, ...args])];
    const passed = args[0] === "--" ? args.slice(1) : args;
    return [...RUNS_CODE, ...withPreAndPost(command, scripts, name, passed)];
  };
}

/** `yarn workspace NAME …` */
const inWorkspace: Handler = (command) => command.as("yarn", ["--workspace", ...command.from(1)]) ?? RUNS_CODE;

/** Each operand names scripts, perhaps with a `*`, and may go on with arguments for them. */
const runsSeveralScripts: Handler = (command) => {
  const scripts = new PackageScripts(command, command.scope);
  const found = command.operands.flatMap((operand) => {
    const [pattern = "", ...args] = operand.split(" ").filter((word) => word !== "--");
    command.meter.spend(scripts.names.length);
    const names = scripts.names.filter((name) => matchesWildcard(pattern, name));
    return names.flatMap((name) => withPreAndPost(command, scripts, name, args));
  });
  return [...RUNS_CODE, ...found];
};

/** npm hands its options to scripts as variables. Another npm in the script obeys them, and other programs do not. */
const DRY_RUN_VARIABLE = "npm_config_dry_run";

const npm: Handler = (command) => {
  // For npm, `-w` names a package. For pnpm, `-w` takes no value.
  const words = command.words.map((word) => (word === "-w" ? "--workspace" : word));
  const setsDryRun = command.values("--dry-run|--no-dry-run").length > 0;
  const isDryRun = command.has("--dry-run") && !command.has("--no-dry-run");
  const scope = setsDryRun ? command.scope.set(DRY_RUN_VARIABLE, `${isDryRun}`, true) : command.scope;
  return command.as("npm -", words, { scope }) ?? RUNS_CODE;
};

const npmPublish: Handler = ({ scope }) => (scope.inherited().get(DRY_RUN_VARIABLE) === "true" ? RUNS_CODE : publishes);

const SHARED_FORMS: readonly Form[] = [
  ["exec|dlx|x", like("npx")],
  ["-v $", READS],
  ["ls|list|ll|view|show|info|outdated|why|explain|search|whoami|root|prefix|bin|help|ping", READS],
  ["audit|version $ !--fix|--patch|--minor|--major|--new-version", READS],
  ["config get *_authToken|*_auth|*npmAuthToken", showsSecret],
  ["config|pkg|dist-tag|owner|access get|list|ls", READS],
  PUBLISH_DRY_RUN,
  ["publish|pub|unpublish|deprecate|dist-tag|owner|access", publishes],
  ["config|set|login|logout|adduser|token", CHANGES_SETTINGS],
  ["-g|--global", installsOutside],
  ["global", installsOutside],
  ["link $", installsOutside],
  ["install|i|ci $", all(worksHere, runsLifecycle("install", "prepare"))],
  ["version", all(worksHere, runsLifecycle("version"))],
  ["pack", all(RUNS_CODE, runsLifecycle("pack", "prepare"))],
  [`install|i|ci|${LOCAL_SUBCOMMANDS}`, worksHere],
];

export const NODE_PACKAGES: readonly Entry[] = [
  {
    programs: "npm",
    forms: [["", npm]],
    examples: { write: ["npm -w web run build"], ask: ["npm -w web publish"] },
  },
  {
    programs: "npm -",
    valued: VALUED,
    chdir: CHDIR,
    forms: [
      ["run|run-script|rum|urn", runsNpmScript(1)],
      ["test|t|tst|start|stop|restart", runsNpmScript(0)],
      ["publish|pub", npmPublish],
      ...SHARED_FORMS,
      ["explore", (command) => [...RUNS_CODE, ...command.run(command.afterDashes() ?? [])]],
      // Unlike the others, npm never takes an unknown subcommand for a program.
      ["", RUNS_CODE],
    ],
    examples: {
      read: ["npm ls -g", "npm view a version", "npm audit"],
      write: ["npm run publish", "npm publish --dry-run", "npm audit fix", "npm init -y"],
      ask: ["npm i -g a", "npm config set registry x", "cd ../other && npm install"],
    },
  },
  {
    programs: "pnpm|yarn",
    valued: VALUED,
    chdir: CHDIR,
    forms: [
      ["workspace", inWorkspace],
      ["npm", like("npm")],
      ["run|run-script", runsScriptOrProgram(1)],
      ["test|t|start|build", runsScriptOrProgram(0)],
      ...SHARED_FORMS,
      ["", runsScriptOrProgram(0)],
    ],
    examples: {
      write: ["yarn", "pnpm lint", "pnpm init", "yarn reboot"],
      ask: ["pnpm -r --filter a publish", "yarn npm publish", "yarn workspace web run prisma migrate reset"],
    },
  },
  {
    programs: "bun",
    valued: `${VALUED}|-e|-p|--eval|--print`,
    chdir: CHDIR,
    forms: [
      [
        "-e|-p|--eval|--print $",
        (command) => inlineImpacts(command.values("-e|-p|--eval|--print").join("\n"), SLASH_COMMENTS, command),
      ],
      ["run", runsScriptOrProgram(1)],
      // These two are bun's own, even if the package has scripts of the same names.
      ["test|build", RUNS_CODE],
      ...SHARED_FORMS,
      ["", runsScriptOrProgram(0)],
    ],
    examples: { write: ["bun init -y", "bun test"], ask: ["bun publish", "bun -e 'fs.rmSync(\"/srv/a\")'"] },
  },
  {
    programs: "npm-run-all|npm-run-all2|run-s|run-p",
    forms: [["", runsSeveralScripts]],
    examples: { write: ["run-s clean 'build:*'"] },
  },
];

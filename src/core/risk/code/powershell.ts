import { readPowerShell } from "../../shell/powershell.ts";
import { CmdletArgs, cmdletNamed } from "../../shell/powershell-args.ts";
import { FOREIGN, fieldsOf, linesOf, UNKNOWN } from "../../shell/text.ts";
import { fromWindowsArgument, fromWindowsPath, type WindowsCommand } from "../../shell/windows-paths.ts";
import { type Invocation, remotely } from "../entry.ts";
import {
  type Access,
  CHANGES_SETTINGS,
  DESTROYS_DATA,
  type Impacts,
  irreversible,
  READS,
  RUNS_CODE,
  RUNS_UNSEEN_CODE,
  risky,
} from "../impacts.ts";
import { riskOfSql } from "./sql.ts";

/** One run of a cmdlet, as its handler sees it. */
interface Cmdlet extends WindowsCommand {
  args: CmdletArgs;
  /** The run of PowerShell that the cmdlet is part of. */
  shell: Invocation;
  touch(access: Access, paths: readonly string[]): Impacts;
  /** The impacts of the Unix command that does the same. */
  like(program: string, words: readonly string[]): Impacts;
}

type CmdletHandler = (cmdlet: Cmdlet) => Impacts;

export function powerShellImpacts(text: string, shell: Invocation, scope = shell.scope.inherited()): Impacts {
  if (text.includes(FOREIGN)) return RUNS_UNSEEN_CODE;
  return shell.meter.nested(() =>
    readPowerShell(text, scope, shell.meter).flatMap((command) => [
      ...impactsOfCommand(command, shell),
      ...touchWindowsPaths(shell, command, "write", command.outputs),
    ]),
  );
}

export function touchWindowsPaths(
  shell: Invocation,
  { scope }: WindowsCommand,
  access: Access,
  paths: readonly string[],
): Impacts {
  // These drives of PowerShell hold the session's own variables and functions.
  const files = paths.filter((path) => !/^(env|variable|function|alias):/i.test(path));
  return shell.touch(
    access,
    files.map((path) => fromWindowsPath(path, scope)),
    scope,
  );
}

/** Runs an ordinary program, such as `git`. Windows finds a program in any letter case. */
export function runProgram(shell: Invocation, { words, scope, piped }: WindowsCommand): Impacts {
  const [program = "", ...args] = words;
  const path = /[\\/]/.test(program) ? fromWindowsPath(program, scope) : program.toLowerCase();
  return shell.run([path, ...args.map((word) => fromWindowsArgument(word, scope))], { scope, stdin: piped });
}

function impactsOfCommand(command: WindowsCommand, shell: Invocation): Impacts {
  const { words, scope, piped } = command;
  const [given, ...rest] = words;
  if (given === undefined) return [];
  const args = new CmdletArgs(rest, piped);
  const name = cmdletNamed(given);
  const handler = handlerFor(nameInUse(name, args, piped), shell);
  if (!handler) return runProgram(shell, command);
  const cmdlet: Cmdlet = {
    ...command,
    args,
    shell,
    touch: (access, paths) => touchWindowsPaths(shell, command, access, paths),
    like: (program, given) => shell.as(program, given, { scope }) ?? RUNS_CODE,
  };
  const onlyPretends = args.has("whatif") && name.includes("-");
  return [{ type: "command", words, impacts: onlyPretends ? READS : handler(cmdlet) }];
}

/** These names are programs in some versions of PowerShell and aliases in others, so their arguments decide. */
function nameInUse(name: string, args: CmdletArgs, piped: string | null): string {
  if (/^(curl|wget)$/.test(name) && (args.has("uri") || args.has("method"))) return "invoke-webrequest";
  if (name === "kill" && (args.has("id") || args.has("name") || piped !== null)) return "stop-process";
  return name;
}

function handlerFor(name: string, shell: Invocation): CmdletHandler | undefined {
  const known = HANDLERS.get(name);
  if (known) return known;
  const isMethod = /^(\[.*\]::|\.)\w+$/.test(name);
  if (isMethod) return () => (PURE_METHOD.test(name) ? READS : RUNS_CODE);
  const isCmdlet = CMDLET_NAME.test(name) && !shell.knows(name);
  return isCmdlet ? () => BY_VERB.find(({ names }) => names.test(name))?.impacts ?? RUNS_CODE : undefined;
}

function onPaths(access: Access): CmdletHandler {
  return ({ args, touch }) => touch(access, args.paths);
}

/** For a cmdlet whose further positional arguments are content, as in `Set-Content a.txt hello`. */
function onFirstPath(access: Access): CmdletHandler {
  return ({ args, touch }) => touch(access, args.paths.slice(0, 1));
}

const removeItem: CmdletHandler = ({ args, touch }) => {
  const paths = args.paths.length > 0 ? args.paths : [UNKNOWN];
  const names = args.values("include", "filter");
  const selected = paths.flatMap((path) => names.map((name) => `${path.replace(/(^|[\\/])\*$/, "$1.")}/**/${name}`));
  return touch("delete", names.length > 0 ? selected : paths);
};

function transfers(program: "cp" | "mv"): CmdletHandler {
  return ({ args, piped, scope, like }) => {
    const sources = piped === null ? args.values("path", "literalpath") : linesOf(piped);
    const paths = [...sources, ...args.positional, ...args.values("destination", "destinationpath", "newname")];
    return like(program, ["--", ...paths.map((path) => fromWindowsPath(path, scope))]);
  };
}

const newItem: CmdletHandler = ({ args, touch }) => {
  const [name] = args.values("name");
  const folders = args.paths.length > 0 ? args.paths : ["."];
  const isLink = args.values("itemtype").some((type) => /link|junction/i.test(type));
  const paths = name === undefined ? args.paths : folders.map((folder) => `${folder}/${name}`);
  return [...touch("write", paths), ...(isLink ? RUNS_CODE : [])];
};

const selectString: CmdletHandler = ({ args, touch }) => {
  const files = args.positional.slice(args.has("pattern") ? 0 : 1);
  return touch("read", [...args.values("path", "literalpath"), ...files]);
};

const webRequest: CmdletHandler = ({ args, piped, scope, like }) => {
  const path = (file: string): string => fromWindowsPath(file, scope);
  const bodies = [...args.values("body"), ...(piped === null ? [] : [piped])];
  return like("curl", [
    ...["-X", args.values("method")[0] ?? "GET"],
    ...bodies.flatMap((body) => ["--data-raw", body]),
    ...args.values("infile").flatMap((file) => ["-T", path(file)]),
    ...args.values("outfile").flatMap((file) => ["-o", path(file)]),
    ...[...args.values("uri"), ...args.positional.slice(0, 1)].flatMap((url) => ["--url", url]),
  ]);
};

const invokeExpression: CmdletHandler = ({ args, piped, shell, scope }) => {
  const text = [...args.values("command"), ...args.positional, piped ?? ""].join("\n");
  return [...RUNS_CODE, ...powerShellImpacts(text, shell, scope)];
};

const startProcess: CmdletHandler = (cmdlet) => {
  const { args, shell } = cmdlet;
  const [name = UNKNOWN, ...rest] = [...args.values("filepath", "file"), ...args.positional].filter(
    (word) => word !== "",
  );
  const given = [...args.values("argumentlist"), ...rest];
  const elevates = args.values("verb").some((verb) => /runas/i.test(verb));
  return [
    ...RUNS_CODE,
    ...(elevates ? risky("runs code with an administrator's rights", "machine") : []),
    ...runProgram(shell, { ...cmdlet, words: [name, ...given.flatMap(fieldsOf)], piped: null }),
  ];
};

const stopProcess: CmdletHandler = ({ args, like }) => {
  const ids = [...args.values("id"), ...args.positional];
  return like("kill", ids.length > 0 && !args.has("name") ? ids : [UNKNOWN]);
};

const invokeSql: CmdletHandler = ({ args }) => {
  const risk = riskOfSql([...args.values("query"), ...args.positional].join(";\n"));
  return risk === "destroys" ? DESTROYS_DATA : RUNS_CODE;
};

/** The commands in a block are read anyway. Given a name instead, the cmdlet calls that method on each item. */
const forEachObject: CmdletHandler = ({ args, piped, touch }) => {
  const [member = UNKNOWN] = args.positional;
  if (/^delete$/i.test(member)) return touch("delete", linesOf(piped ?? UNKNOWN));
  return member === UNKNOWN || /^(name|fullname|length|line|path)$/i.test(member) ? READS : RUNS_CODE;
};

const HANDLERS: ReadonlyMap<string, CmdletHandler> = new Map(
  Object.entries<CmdletHandler>({
    "remove-item|clear-content|clear-item": removeItem,
    "copy-item|expand-archive|compress-archive|[io.file]::copy": transfers("cp"),
    "move-item|rename-item|[io.file]::move|[io.directory]::move": transfers("mv"),
    "new-item": newItem,
    "set-content|add-content|out-file|tee-object|export-csv|export-clixml|set-acl|set-item": onFirstPath("write"),
    "set-itemproperty|new-itemproperty|remove-itemproperty": onFirstPath("write"),
    "[io.file]::writealltext|[io.file]::writealllines|[io.file]::writeallbytes|[io.file]::appendalltext":
      onFirstPath("write"),
    "[io.file]::delete|[io.directory]::delete|.delete": onFirstPath("delete"),
    "get-content|import-csv|get-filehash|[io.file]::readalltext|[io.file]::readallbytes": onPaths("read"),
    "get-childitem|get-item|test-path|resolve-path|get-itemproperty|get-acl": onPaths("list"),
    "select-string": selectString,
    "invoke-webrequest|invoke-restmethod": webRequest,
    "invoke-expression": invokeExpression,
    "invoke-command|enter-pssession": ({ args }) => (args.has("computername") ? remotely(RUNS_CODE) : RUNS_CODE),
    "invoke-sqlcmd": invokeSql,
    "start-process": startProcess,
    "stop-process": stopProcess,
    "foreach-object": forEachObject,
  }).flatMap(([names, handler]) => names.split("|").map((name) => [name, handler] as const)),
);

const PURE_METHOD =
  /^(\[(math|string|io\.path|datetime|regex|guid|convert)\]::\w+|\.(trim\w*|to(string|lower|upper)|split|substring|contains|(starts|ends)with|indexof))$/;

/** A cmdlet is named by one of PowerShell's verbs and a noun. A program such as `docker-compose` is not a cmdlet. */
const CMDLET_NAME =
  /^(get|set|new|add|remove|clear|test|select|where|sort|group|measure|compare|format|write|out|convert(to|from)?|split|join|start|stop|restart|push|pop|import|export|install|uninstall|update|register|unregister|enable|disable|publish|send|initialize|reset|invoke|wait)-[a-z]+$/;

/** For any other cmdlet. The first that fits decides. */
const BY_VERB: readonly { names: RegExp; impacts: Impacts }[] = [
  { names: /^get-\w*(secret|credential|accesstoken)$/, impacts: risky("prints a secret") },
  {
    names: /^(get|test|select|where|sort|group|measure|compare|convertto|convertfrom|split|join|wait)-/,
    impacts: READS,
  },
  {
    names: /^(format-(table|list|wide|hex)|out-(null|string|host)|\w+-location|start-sleep|clear-host)$/,
    impacts: READS,
  },
  { names: /^write-(output|host|error|warning|verbose|debug|information|progress)$/, impacts: READS },
  {
    names: /-(variable|alias|job|strictmode|psdebug|transcript|history)$|^(import|remove)-module$/,
    impacts: RUNS_CODE,
  },
  { names: /^(stop|restart)-computer$/, impacts: irreversible("stops the machine", "machine") },
  { names: /^(remove|clear|format|initialize|reset)-/, impacts: irreversible("may delete data for good", "data") },
  { names: /^publish-/, impacts: irreversible("publishes a package", "release") },
  { names: /^send-/, impacts: irreversible("sends a message that cannot be recalled") },
  {
    names: /^(set|stop|restart|install|uninstall|update|register|unregister|enable|disable)-/,
    impacts: CHANGES_SETTINGS,
  },
];

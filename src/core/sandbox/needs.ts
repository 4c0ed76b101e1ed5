// What a call needs beyond its sandbox: commands that must run outside, files to open, and hosts to reach.
import { posix } from "node:path";
import type { Call } from "../events.ts";
import { below } from "../paths.ts";
import { impactsOfCall, scopeOfCall } from "../risk/calls.ts";
import { anyImpact, type Impact, type Impacts, isReading, type Leaf } from "../risk/impacts.ts";
import { type InspectedCommand, inspectEach } from "../risk/inspect.ts";
import { verdictOn } from "../risk/judge.ts";
import { locate, type PathPolicy, withRealPaths } from "../risk/path-policy.ts";
import { namesPublishing } from "../risk/publishing-verbs.ts";
import { rulesForCommand } from "../risk/rules.ts";
import type { Context } from "../risk/ruling.ts";
import type { Scope } from "../shell/scope.ts";
import { display, isKnown, isLiteral } from "../shell/text.ts";
import type { Address } from "./addresses.ts";
import { remoteCommandOf } from "./git-commands.ts";
import { movesTree } from "./git-moves.ts";
import { addressesOfCommand, addressesOfTool } from "./named-addresses.ts";
import type { Place } from "./rewrite.ts";
import { isHarmlessVariable, needOf, onlyHandlesData } from "./tools.ts";

/** Why a command may run outside. */
export type Ground =
  /** The guard asks about it, so it runs only if a person approves. */
  | { type: "approval" }
  /** If `isOptional`, the guard would allow it without the rule too. */
  | { type: "rule"; isOptional: boolean }
  | { type: "read" }
  /** It has no ground yet, and cannot work inside. `needs` completes "needs …". */
  | { type: "need"; needs: string };

export interface OutsideCommand {
  place: Place;
  /** Some may be globs, or be known only to the running shell. */
  words: readonly string[];
  folders: readonly string[];
  /** The variables that the command line sets for it. */
  variables: ReadonlyMap<string, string>;
  hasInput: boolean;
  ground: Ground;
  /** It may run what is in the project. */
  runsCode: boolean;
}

/** A file that the agent's own process or shell opens, and that the sandbox would keep from it. */
export interface NeededFile {
  path: string;
  writes: boolean;
  isHidden: boolean;
}

export interface CallNeeds {
  commands: OutsideCommand[];
  files: NeededFile[];
  addresses: Address[];
  /** It has a git command that may rewrite any file of the workspace's checkout. */
  movesTree: boolean;
}

/** The sandbox as it is now. Paths are real paths. */
export interface SandboxView {
  isWritable(path: string): boolean;
  isHidden(path: string): boolean;
  isInstalled(program: string): boolean;
  /** It is the agent CLI's own. That cuts `belay` commands off from their job, and cannot open a host for one call. */
  isAgentsOwn: boolean;
}

type Setting = Context & { tool: string; view: SandboxView; given: Scope };
type CommandImpact = Extract<Impact, { type: "command" }>;

const SHELL = /^(ba|z|da)?sh$/;
const WRAPPER = /^(timeout|time|nice|nohup|env|command|exec|stdbuf)$/;
/** These change the shell itself, or ask the job's supervisor anyway. */
const NEVER_LEAVES = /^(\.|source|eval|cd|pushd|export|set|unset|trap|alias|belay)$/;

/** For a call that the guard has not denied. */
export function needsOf(call: Call, context: Context, view: SandboxView): CallNeeds {
  const pathPolicy = withRealPaths(context.pathPolicy);
  const setting = { ...context, pathPolicy, tool: call.tool, view, given: scopeOfCall(call, pathPolicy) };
  if (call.kind === "shell") return needsOfText(call.command ?? "", setting.given, [], setting);
  const isFileTool = call.kind === "read" || call.kind === "write" || call.kind === "edit";
  const files = isFileTool ? filesIn(impactsOfCall(call, pathPolicy), setting) : [];
  return { commands: [], files, addresses: addressesOfTool(call), movesTree: false };
}

/** A call that is one program, as a command that a rule allows to leave whole. */
export function programOf(call: Call, argv: readonly string[], pathPolicy: PathPolicy): OutsideCommand {
  const [impact] = impactsOfCall(call, withRealPaths(pathPolicy));
  return {
    place: { within: [], at: 0 },
    words: argv,
    folders: [call.cwd ?? pathPolicy.workspace],
    variables: new Map(),
    hasInput: false,
    ground: { type: "rule", isOptional: false },
    runsCode: impact?.type !== "command" || runsCode(impact),
  };
}

function needsOfText(text: string, scope: Scope, within: Place["within"], setting: Setting): CallNeeds {
  const each = inspectEach(text, scope, setting.pathPolicy).map((inspected) => {
    const needs = needsOfCommand(text, inspected, within, setting);
    return { ...needs, files: [...needs.files, ...filesIn(inspected.redirections, setting)] };
  });
  return {
    commands: each.flatMap(({ commands }) => commands),
    files: each.flatMap(({ files }) => files),
    addresses: each.flatMap(({ addresses }) => addresses),
    movesTree: each.some((needs) => needs.movesTree),
  };
}

function needsOfCommand(
  text: string,
  { command, impacts }: InspectedCommand,
  within: Place["within"],
  setting: Setting,
): CallNeeds {
  const { scope, node } = command;
  const variables = variablesOf(scope, setting.given);
  const addresses = commandsIn(impacts).flatMap(({ words }) => addressesOfCommand(words, [...variables.values()]));
  const isInWorkspace = (folder: string): boolean =>
    !isKnown(folder) || below(setting.pathPolicy.workspace, locate(folder, true, setting.pathPolicy)) !== null;
  const moves = commandsIn(impacts).some(({ words }) => movesTree(words)) && scope.folders.some(isInWorkspace);
  const inside = { commands: [], files: [], addresses, movesTree: moves };
  const [whole] = impacts;
  // What `eval` runs has no place in the text.
  const isInText = node?.name && text.slice(node.name.pos, node.name.end) === node.name.text;
  if (!isInText || !node.name || whole?.type !== "command" || command.callsFunction) return inside;

  // A wrapper can be left inside only if each word of the text is one word of the command.
  const written = [node.name, ...node.args];
  const own = written.length === whole.words.length ? withoutWrappers(whole) : whole;
  const skipped = whole.words.slice(0, whole.words.length - own.words.length);
  for (const word of skipped.filter((each) => /^\w+=/.test(each)))
    variables.set(word.slice(0, word.indexOf("=")), word.slice(word.indexOf("=") + 1));

  const script = written.length === whole.words.length ? scriptOf(own.words) : null;
  const last = written.at(-1) ?? node.name;
  if (script !== null)
    return needsOfText(
      script,
      scope.inherited().exporting([...variables]),
      [...within, { pos: last.pos, end: last.end, script }],
      setting,
    );

  const ground = groundOf(whole, own, variables, setting);
  if (!ground) return inside;
  const place = { within, at: written[skipped.length]?.pos ?? node.name.pos };
  const { folders } = scope;
  const hasInput = command.stdin !== null;
  return {
    ...inside,
    commands: [{ place, words: own.words, folders, variables, hasInput, ground, runsCode: runsCode(own) }],
  };
}

function groundOf(
  whole: CommandImpact,
  own: CommandImpact,
  variables: OutsideCommand["variables"],
  setting: Setting,
): Ground | null {
  const [program = "", ...args] = own.words;
  if (program === "belay" && setting.view.isAgentsOwn)
    return args.includes("--") ? { type: "need", needs: "to start a program" } : { type: "read" };
  if (NEVER_LEAVES.test(program) || passesProcessIds(own)) return null;
  const verdict = verdictOn([whole], setting);
  const isAllowedAnyway = verdict === "allow" && verdictOn([whole], { ...setting, rules: [] }) === "allow";
  const hasRule = [whole, own].some((each) =>
    rulesForCommand(setting.rules, each, setting.pathPolicy).some((rule) => rule.verdict === "allow"),
  );
  const hiddenFile = filesIn([own], setting).find(({ isHidden }) => isHidden);
  if (!isAllowedAnyway || hasRule) {
    if (worksInside(own, setting)) return null;
    if (verdict === "ask") return { type: "approval" };
    const isThroughLink = hiddenFile && !own.words.some((word) => word.endsWith(posix.basename(hiddenFile.path)));
    const isOptional = isAllowedAnyway && !needOf(own.words) && !namesPublishing(own.words);
    return isThroughLink ? needsFile(hiddenFile) : { type: "rule", isOptional };
  }

  const isPlain = [...variables].every(([name, value]) => isHarmlessVariable(name, value));
  const git = remoteCommandOf(own.words);
  if (git) return git.verb !== "push" && git.isPlain && isPlain ? { type: "read" } : null;
  const onlyReads = leavesOf([own]).length === 0;
  const isFetch =
    /^(curl|wget)$/.test(program) &&
    onlyReads &&
    isPlain &&
    args.every((word) => !/@|--(unix|abstract|netrc)|^-\w*[nbK]/.test(word));
  if (isFetch && setting.view.isAgentsOwn) return { type: "read" };
  const need = needOf(own.words);
  if (!need || !setting.view.isInstalled(program)) return hiddenFile ? needsFile(hiddenFile) : null;
  return need.mayBeRead && onlyReads && isPlain ? { type: "read" } : { type: "need", needs: need.needs };
}

function needsFile({ path }: NeededFile): Ground {
  return { type: "need", needs: display(path) };
}

/** Outside, `lsof -t … | xargs kill` would end whichever of the machine's processes have those numbers. */
function passesProcessIds(own: CommandImpact): boolean {
  const [program, ...args] = own.words;
  if (program === "kill") return args.slice(1).some((word) => /^-\d/.test(word));
  return program !== "sudo" && commandsIn(own.impacts).some(({ words }) => words[0] === "kill");
}

/** A command that only changes what the job may change gains nothing by leaving. Git would run the job's hooks there. */
function worksInside(own: CommandImpact, { view, pathPolicy }: Setting): boolean {
  if (remoteCommandOf(own.words) || needOf(own.words)) return false;
  const isOpen = (impact: Leaf): boolean => {
    const path = impact.type === "path" ? impact.path : impact.type === "rewind" ? impact.folder : null;
    if (path === null || !isKnown(path)) return path === null;
    const real = locate(path, true, pathPolicy);
    const onlyReads = impact.type === "path" && isReading(impact.access);
    return onlyReads ? !view.isHidden(real) : view.isWritable(real);
  };
  const leaves = leavesOf([own]);
  if (!leaves.every(isOpen)) return false;
  if (own.words[0] === "git")
    return !own.words.some((word) => /^(--global|--system|send-email|credential.*)$/.test(word));
  return onlyHandlesData(own.words) && leaves.length > 0 && leaves.every(({ type }) => type === "path");
}

function runsCode(own: CommandImpact): boolean {
  if (remoteCommandOf(own.words)) return false;
  const loadsFile = (impact: Leaf): boolean =>
    (impact.type === "opaque" && impact.does.includes("code")) ||
    (impact.type === "path" && impact.access === "use" && !isText(impact.path));
  // What ssh runs, it runs on another machine.
  const commands = own.words[0] === "ssh" ? [own] : commandsIn([own]);
  return anyImpact([own], loadsFile) || !commands.every(({ words }) => onlyHandlesData(words));
}

/** No tool takes commands from such a file by itself. */
export function isText(path: string): boolean {
  return (
    /\.(md|txt|rst|adoc|log|csv|png|jpe?g|gif|webp|pdf)$/i.test(path) &&
    !/(requirements|constraints|CMakeLists)[^/]*$/.test(path)
  );
}

/** The files that these impacts read but the sandbox hides, or write but the sandbox does not let them. */
function filesIn(impacts: Impacts, { view, pathPolicy }: Setting): NeededFile[] {
  return leavesOf(impacts).flatMap((impact) => {
    if (impact.type !== "path" || !isLiteral(impact.path) || impact.path.startsWith("/dev/")) return [];
    if (impact.access !== "read" && impact.access !== "write") return [];
    const path = locate(impact.path, true, pathPolicy);
    const [writes, isHidden] = [impact.access === "write", view.isHidden(path)];
    return isHidden || (writes && !view.isWritable(path)) ? [{ path, writes, isHidden }] : [];
  });
}

function withoutWrappers(command: CommandImpact): CommandImpact {
  const [inner, ...others] = command.impacts.filter((impact) => impact.type === "command");
  if (!WRAPPER.test(command.words[0] ?? "") || !inner || others.length > 0) return command;
  const isRest = inner.words.join("\0") === command.words.slice(-inner.words.length).join("\0");
  return isRest ? withoutWrappers(inner) : command;
}

/** The text of `bash -c TEXT`. */
function scriptOf([program = "", option = "", script, ...more]: readonly string[]): string | null {
  const isShell = SHELL.test(posix.basename(program)) && /^-[a-z]*c$/.test(option) && more.length === 0;
  return isShell && script !== undefined && isKnown(script) ? script : null;
}

function variablesOf(scope: Scope, given: Scope): Map<string, string> {
  const exported = [...scope.variables].filter(
    ([name, { value, exported }]) => exported && given.variables.get(name)?.value !== value,
  );
  return new Map(exported.map(([name, { value }]) => [name, value]));
}

/** Each command, and those that it wraps. What a saved script runs is not among them. */
function commandsIn(impacts: Impacts): CommandImpact[] {
  return impacts.flatMap((impact) => (impact.type === "command" ? [impact, ...commandsIn(impact.impacts)] : []));
}

function leavesOf(impacts: Impacts): Leaf[] {
  return impacts.flatMap((impact) => ("impacts" in impact ? leavesOf(impact.impacts) : [impact]));
}

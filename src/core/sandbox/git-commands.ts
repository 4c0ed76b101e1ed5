// The git commands that talk to a remote, and so may need the person's credentials.
import { posix } from "node:path";

export interface RemoteCommand {
  /** The words between `git` and the verb, without `-C`. */
  globals: readonly string[];
  /** The values of `-C`, in order. */
  folders: readonly string[];
  verb: "push" | "fetch" | "pull" | "clone" | "ls-remote" | "remote";
  /** All that follows the verb. */
  args: readonly string[];
  /** Each with its value, if it has one. */
  options: readonly (readonly string[])[];
  operands: readonly string[];
  /** It has no option that could name a program or a file. */
  isPlain: boolean;
}

const VERB = /^(push|fetch|pull|clone|ls-remote|remote)$/;
const VALUED = /^(--(depth|deepen|shallow-since|branch|origin|filter|jobs|sort|push-option|strategy-option)|-[bojX])$/;
const PLAIN_FLAG =
  /^(-[afhnpqrtv]+|--(no-)?(all|tags|heads|refs|symref|exit-code|prune|prune-tags|quiet|verbose|progress|force|dry-run|unshallow|single-branch|checkout|bare|rebase(=(true|false|merges))?|ff|ff-only|edit|commit|stat|squash|autostash|allow-unrelated-histories))$/;

/** Null for any other command. */
export function remoteCommandOf([program = "", ...words]: readonly string[]): RemoteCommand | null {
  if (posix.basename(program) !== "git") return null;
  const { options: before, rest } = leadingOptions(words);
  const [verb = "", ...args] = rest;
  if (!VERB.test(verb)) return null;
  const { options, operands } = splitArguments(args);
  if (verb === "remote" && !/^(show|update|prune)$/.test(operands[0] ?? "")) return null;
  const globals = before.filter(([name]) => name !== "-C").flat();
  const isPlainOption = ([option = ""]: readonly string[]): boolean =>
    PLAIN_FLAG.test(option) || VALUED.test(option.replace(/=.*/s, ""));
  return {
    globals,
    folders: before.flatMap(([name, folder = ""]) => (name === "-C" ? [folder] : [])),
    verb: verb as RemoteCommand["verb"],
    args,
    options,
    operands,
    isPlain: globals.every((each) => each === "--no-pager") && options.every(isPlainOption),
  };
}

function leadingOptions(words: readonly string[]): { options: string[][]; rest: string[] } {
  const rest = [...words];
  const options: string[][] = [];
  while (rest[0]?.startsWith("-")) options.push(rest.splice(0, /^-[cC]$/.test(rest[0]) ? 2 : 1));
  return { options, rest };
}

function splitArguments(args: readonly string[]): { options: string[][]; operands: string[] } {
  const rest = [...args];
  const options: string[][] = [];
  const operands: string[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (!word.startsWith("-")) operands.push(word);
    else options.push(VALUED.test(word) ? [word, ...rest.splice(0, 1)] : [word]);
  }
  return { options, operands };
}

/** The host of a URL such as `https://host/a` or `user@host:a`. Null for a path, and for a URL that names a helper. */
export function hostOfRemote(url: string): string | null {
  const withScheme = /^(?:https?|ssh|git):\/\/(?:[^/@]*@)?([\w.][\w.-]*|\[[\da-f:]+\])/i.exec(url);
  const short = /^(?:[\w.][\w.-]*@)?([\w.][\w.-]*):(?![:]|\/\/)/.exec(url);
  return (withScheme ?? short)?.[1]?.toLowerCase() ?? null;
}

/** The remote that the command names, if it names one. */
export function namedRemote({ verb, operands, options }: RemoteCommand): string | undefined {
  if (options.some(([option]) => option === "--multiple")) return undefined;
  return verb === "remote" ? (operands.length === 2 ? operands[1] : undefined) : operands[0];
}

const FETCH_OPTION =
  /^(-[fpqtv]+|--(no-)?(all|tags|prune|quiet|verbose|progress|force|unshallow|depth|deepen|jobs))(=|$)/;

/** `git pull` is a fetch and then a merge. These are the options of each half. */
export function halvesOfPull({ options }: RemoteCommand): { fetch: string[]; merge: string[] } {
  const isOfFetch = ([option = ""]: readonly string[]): boolean => FETCH_OPTION.test(option);
  const isOfBoth = ([option]: readonly string[]): boolean => option === "-q" || option === "--quiet";
  return {
    fetch: options.filter(isOfFetch).flat(),
    merge: options.filter((option) => isOfBoth(option) || !isOfFetch(option)).flat(),
  };
}

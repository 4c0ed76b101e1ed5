// A hook's grant overrides the deny rules in the CLI's flags and settings. So that they still hold, a call that one of
// them covers is marked as refused. Where a rule could be read in two ways, it gets the wider one.
import { basename, resolve } from "node:path";
import { type Call, MCP_PREFIX } from "../../core/events.ts";
import { objectOf, stringOf } from "../../core/json.ts";
import { matchesWildcard } from "../../core/risk/wildcard.ts";
import { type Arg, parseShell } from "../../core/shell/parse.ts";
import type { Placement } from "../agent.ts";
import { readSettings, repositoryFiles, stringsIn, userFiles } from "./settings.ts";

/** `shell(git push)` has the kind `shell` and the pattern `git push`. Without a pattern, it covers the whole kind. */
const RULE = /([^\s,()]+)(?:\(((?:[^()]|\([^()]*\))*)\))?/g;
const URL_IN_TEXT = /\bhttps?:\/\/[^\s"'<>|;)]+/gi;

export interface DenyRule {
  text: string;
  kind: string;
  pattern: string | undefined;
}

export function denyRulesOf({ lane, cwd, env }: Placement): DenyRule[] {
  const words = [...(lane.command ?? []), ...lane.args];
  const files = [...userFiles(env), ...repositoryFiles(cwd)];
  const inSettings = files.flatMap((file) => stringsIn(readSettings(file).deniedUrls));
  const urls = [...valuesOf("--deny-url", words).flatMap((list) => list.split(",")), ...inSettings];
  const tools = valuesOf("--deny-tool", words).flatMap((list) => [...list.matchAll(RULE)]);
  return [
    ...tools.map(([text, kind = "", pattern]) => ({ text, kind, pattern: pattern?.trim() || undefined })),
    ...urls.map((url) => ({ text: `url(${url.trim()})`, kind: "url", pattern: url.trim() })),
  ];
}

/** A flag takes every word up to the next flag. */
function valuesOf(flag: string, words: readonly string[]): string[] {
  const values: string[] = [];
  let isInFlag = false;
  for (const word of words) {
    if (word.startsWith("-")) isInFlag = word === flag || word.startsWith(`${flag}=`);
    if (isInFlag && word !== flag) values.push(word.replace(`${flag}=`, ""));
  }
  return values;
}

export function refusalOf(call: Call, rules: readonly DenyRule[]): Call["refusal"] {
  const rule = rules.find((each) => covers(each, call));
  if (!rule) return undefined;
  return { does: `is denied by the person's Copilot CLI rule \`${rule.text}\``, advice: "Do not try another way." };
}

function covers({ kind, pattern }: DenyRule, call: Call): boolean {
  switch (kind) {
    case "shell":
      return call.command !== undefined && (pattern === undefined || runsCommand(call.command, pattern));
    case "write": {
      const paths = call.kind === "edit" || call.kind === "write" ? call.paths : [];
      return paths.some((path) => pattern === undefined || isPath(resolve(call.cwd ?? "/", path), pattern));
    }
    case "url":
      return urlsOf(call).some((url) => pattern === undefined || isUrl(url, pattern));
    default:
      return matchesWildcard(`${MCP_PREFIX}${kind}__${pattern ?? "*"}`, call.tool);
  }
}

/** A line that cannot be read could run anything. */
function runsCommand(line: string, pattern: string): boolean {
  const commands = parseShell(line)?.flat();
  return commands?.some(({ argv }) => isCommand(argv, pattern)) ?? true;
}

/** `git push` also covers `git -C app push origin`, and `npm run test:*` covers `npm run test:unit`. */
function isCommand([program, ...args]: readonly Arg[], pattern: string): boolean {
  const [wantedProgram = "", ...wanted] = pattern.replace(/:\*$/, "").split(/\s+/);
  if (!matchesWildcard(basename(wantedProgram), basename(program ?? ""))) return false;
  const ending = pattern.endsWith(":*") ? "*" : "";
  return wanted.every((word) => args.some((arg) => matchesWildcard(word + ending, arg ?? "")));
}

/** A relative pattern matches the last parts of a path. */
function isPath(path: string, pattern: string): boolean {
  const whole = pattern.startsWith("/") ? pattern : `*/${pattern.replace(/^\.\//, "")}`;
  return matchesWildcard(whole, path);
}

function urlsOf({ tool, command, input }: Call): string[] {
  const fetched = tool === "WebFetch" ? stringOf(objectOf(input).url) : undefined;
  return fetched ? [fetched] : (command?.match(URL_IN_TEXT) ?? []);
}

/** A pattern covers every protocol and port of its host, and every path that starts with its own. */
function isUrl(url: string, pattern: string): boolean {
  const [given, wanted] = [partsOf(url), partsOf(pattern)];
  const isHost = matchesWildcard(wanted.host, given.host) || wanted.host === `*.${given.host}`;
  return isHost && matchesWildcard(`${wanted.path}*`, given.path);
}

function partsOf(url: string): { host: string; path: string } {
  const [, host = "", path = ""] = /^(?:\w+:\/\/)?(?:[^/?#]*@)?([^/?#]*)\/?(.*)$/s.exec(url) ?? [];
  return { host: host.toLowerCase().replace(/\.?(:\d+)?$/, ""), path };
}

import { matchesGlob } from "../glob.ts";
import { memoize } from "../memoize.ts";
import { parseShell } from "../shell/parse.ts";
import { type CommandUse, isCovered, isExactly } from "./command-rules.ts";
import type { Verdict } from "./impacts.ts";
import type { PathPolicy } from "./path-policy.ts";
import { isPathCovered, isPathExactly, type PathUse, rootOfPattern } from "./path-rules.ts";

export type Rule = ({ command: string } | { tool: string } | { path: string }) & {
  verdict: Verdict;
  reason?: string;
  /** An approver added this rule, so the rule also answers the questions that other rules would ask. */
  waives?: true;
};

// A rule is stored as it was written, in the policy of each job. Its readings are worked out when it is matched.
const toolPatternsOf = memoize(readingsOf);

const commandPatternsOf = memoize((command: string): string[][] =>
  readingsOf(command)
    .map(plainWordsOf)
    .filter((words) => words !== null),
);

const pathPatternsOf = memoize((path: string): string[] => {
  const readings = readingsOf(path).flatMap((reading) => [
    reading,
    reading.replace(/^\$(HOME|\{HOME\})(?=\/|$)/, "~"),
    // A backslash before a letter escapes nothing, so it is a Windows separator.
    /\\\w/.test(reading) ? reading.replaceAll("\\", "/") : reading,
  ]);
  return [...new Set(readings)].filter((reading) => reading !== "");
});

export function rulesForTool(rules: readonly Rule[], tool: string): Rule[] {
  return rules.filter((rule) => "tool" in rule && toolPatternsOf(rule.tool).some((glob) => matchesGlob(glob, tool)));
}

export function rulesForCommand(rules: readonly Rule[], command: CommandUse, pathPolicy: PathPolicy): Rule[] {
  return rules.filter((rule) => {
    if (!("command" in rule)) return false;
    const matches = rule.verdict === "allow" ? isExactly : isCovered;
    return commandPatternsOf(rule.command).some((patterns) => matches(patterns, command, pathPolicy));
  });
}

export function rulesForPath(rules: readonly Rule[], use: PathUse, pathPolicy: PathPolicy): Rule[] {
  return rules.filter((rule) => {
    if (!("path" in rule)) return false;
    const matches = rule.verdict === "allow" ? isPathExactly : isPathCovered;
    return pathPatternsOf(rule.path).some((pattern) => matches(pattern, use, pathPolicy));
  });
}

/** The folders in which to look for the paths that a rule matches. */
export function rootsOfPathRule(rule: Rule, pathPolicy: PathPolicy): string[] {
  return "path" in rule ? pathPatternsOf(rule.path).map((pattern) => rootOfPattern(pattern, pathPolicy)) : [];
}

/** Why a rule could never match. Completes "a rule …". */
export function ruleProblem(rule: Rule): string | null {
  if ("command" in rule) return commandProblem(rule.command);
  const readings = readingsOf("tool" in rule ? rule.tool : rule.path);
  if (readings.includes("")) return "must not be empty";
  if ("tool" in rule && readings.some((reading) => /^\w+\(.*\)$/.test(reading))) {
    return "takes only a tool's name under `tool`, with no arguments in brackets. Put those under `command` or `path`";
  }
  if ("path" in rule && readings.some((reading) => /^!(?!\()/.test(reading))) {
    return "cannot start its `path` with `!`. Name the paths that it holds for";
  }
  return null;
}

function commandProblem(command: string): string | null {
  const patterns = commandPatternsOf(command);
  if (readingsOf(command).includes("")) return "must not be empty";
  if (patterns.some(([program]) => program === "$" || program === "%" || program === "\u276F")) {
    return "must not start with a shell's prompt sign. Begin with the program's name";
  }
  const isPlain = (reading: string): boolean => plainWordsOf(reading) !== null;
  // The last reading has every look-alike character replaced, and so fails on an apostrophe in a name.
  const plainest = readingsOf(command).at(-1) ?? command;
  if (isPlain(plainest) || (/\w\u2019/.test(command) && patterns.length > 0)) return null;
  return "takes one plain command, such as `git push origin feature/*`, with no pipe, list, redirection or variable";
}

/** Null unless the text is one command whose words are all resolved. */
function plainWordsOf(text: string): string[] | null {
  const [command, another] = parseShell(text)?.flat() ?? [];
  if (!command || another || command.outputs.length > 0) return null;
  const words = command.argv.filter((word) => word !== null);
  return words.length === command.argv.length ? words : null;
}

const SPACES = /\p{Zs}/gu;
/** Zero-width spaces and joiners, soft hyphens, byte order marks and direction marks. */
const INVISIBLE = /\p{Cf}/gu;
const CURLY_SINGLE_QUOTES = /[\u2018-\u201B]/g;
const CURLY_DOUBLE_QUOTES = /[\u201C-\u201F]/g;
const DASHES = /[\u2010-\u2015\u2212]/g;
const DASH_BEFORE_OPTION = /(?<= )[\u2013\u2014](?=[a-z])/gi;
const WHOLLY_QUOTED = /^(["'`])([^"'`]*)\1$/;

/**
 * What a person may have meant by text that was pasted from a web page, a chat or a word processor. These replace
 * spaces, quotes and dashes with characters that look the same. The text as it stands is always the first reading,
 * because a file's name may really hold such a character.
 */
export function readingsOf(text: string): string[] {
  const spaced = text.replace(INVISIBLE, "").replace(SPACES, " ").trim();
  const quoted = spaced.replace(CURLY_SINGLE_QUOTES, "'").replace(CURLY_DOUBLE_QUOTES, '"');
  const unwrapped = quoted.replace(WHOLLY_QUOTED, "$2");
  // An editor makes the same long dash of the `-` in `-rf` and of the `--` in `--force`.
  const withLongOptions = unwrapped.replace(DASH_BEFORE_OPTION, "--");
  const plain = [unwrapped, withLongOptions].map((reading) => reading.replace(DASHES, "-"));
  return [...new Set([text, spaced, ...plain])];
}

/** The rule's pattern, as it was written. */
export function targetOf(rule: Rule): string {
  return "command" in rule ? rule.command : "path" in rule ? rule.path : rule.tool;
}

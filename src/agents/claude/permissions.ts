// Reads the `permissions.allow` rules of a person's own settings. Belay only keeps from asking about what they cover:
// the CLI still applies all of its rules afterwards.
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { type Call, MCP_PREFIX } from "../../core/events.ts";
import { matchesGlob } from "../../core/glob.ts";
import { objectOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { matchesWildcard } from "../../core/risk/wildcard.ts";
import { settingsFiles, settingsIn } from "./paths.ts";

/** `Bash(git push:*)` has the pattern `git push:*`. A rule without one holds for every call of its tool. */
interface AllowRule {
  tool: string;
  pattern: string | undefined;
}

/** With one of these, a command line may be more than one command. */
const OPERATOR = /[;&|<>`$()\n]/;

export function personAllows(call: Call, commands: readonly string[], root: string, env: Env): boolean {
  const rules = allowRules(root, env).filter(({ tool }) => isRuleFor(tool, call));
  if (rules.some(({ pattern }) => pattern === undefined || pattern === "*")) return true;
  const patterns = rules.flatMap(({ pattern }) => pattern ?? []);
  if (call.command !== undefined) {
    const isAllowed = (command: string): boolean => patterns.some((pattern) => matchesCommand(pattern, command));
    // A rule for `npm run deploy` also holds for the commands in that script.
    return (!OPERATOR.test(call.command) && isAllowed(call.command.trim())) || commands.every(isAllowed);
  }
  const globs = patterns.map((pattern) => absoluteGlob(pattern, root, env));
  const isAllowed = (path: string): boolean => globs.some((glob) => matchesGlob(glob, resolve(call.cwd ?? root, path)));
  return call.paths.length > 0 && call.paths.every(isAllowed);
}

function allowRules(root: string, env: Env): AllowRule[] {
  const written = settingsFiles(root, env).flatMap((file) => objectOf(settingsIn(file).permissions).allow ?? []);
  return written.flatMap((rule) => {
    const [, tool, pattern] = /^([^()]+)(?:\((.*)\))?$/s.exec(String(rule)) ?? [];
    return tool === undefined ? [] : [{ tool, pattern }];
  });
}

/** `Edit` stands for every tool that changes a file, and the name of an MCP server for all of its tools. */
function isRuleFor(tool: string, call: Call): boolean {
  if (tool === "Edit") return call.kind === "edit" || call.kind === "write";
  if (!tool.startsWith(MCP_PREFIX)) return tool === call.tool;
  return matchesWildcard(tool, call.tool) || call.tool.startsWith(`${tool}__`);
}

/** `git push:*` and `git push *` both match `git push`, with or without more words. */
function matchesCommand(pattern: string, command: string): boolean {
  const start = /^(.*)[: ]\*$/s.exec(pattern)?.[1];
  if (start === undefined) return matchesWildcard(pattern, command);
  return matchesWildcard(start, command) || matchesWildcard(`${start} *`, command);
}

/** `//` starts an absolute path, and `~/` one in the home folder. Any other is in the project. */
function absoluteGlob(pattern: string, root: string, env: Env): string {
  if (pattern.startsWith("//")) return pattern.slice(1);
  if (pattern.startsWith("~/")) return join(env.HOME || homedir(), pattern.slice(2));
  return join(root, pattern);
}

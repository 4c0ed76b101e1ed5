import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import { type JsonObject, objectOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import { PROJECT_MCP_FILES, STATE_FILE, userFolder } from "./paths.ts";

/** Strongest first. The CLI reads Claude Code's files too. */
const REPOSITORY_FILES = [
  ".github/copilot/settings.local.json",
  ".github/copilot/settings.json",
  ".claude/settings.local.json",
  ".claude/settings.json",
];

export function readSettings(file: string): JsonObject {
  try {
    return objectOf(parse(readFileSync(file, "utf8")));
  } catch {
    // The CLI goes on without a file that it cannot read, too.
    return {};
  }
}

export function stringsIn(value: unknown): string[] {
  return [value].flat().filter((each) => typeof each === "string");
}

/** Older releases kept the settings in the state file. */
export function userFiles(env: Env): string[] {
  return ["settings.json", STATE_FILE].map((name) => join(userFolder(env), name));
}

export function repositoryFiles(cwd: string): string[] {
  const root = repositoryRoot(cwd);
  return REPOSITORY_FILES.map((name) => join(root, name));
}

function repositoryRoot(cwd: string): string {
  const isGitEntry = (path: string): boolean =>
    existsSync(path) && (statSync(path).isFile() || existsSync(join(path, "HEAD")));
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder))
    if (isGitEntry(join(folder, ".git"))) return folder;
  return cwd;
}

/** Whether the person has told the CLI to load this folder's settings and hooks. */
export function isTrusted(cwd: string, env: Env): boolean {
  if (env.COPILOT_ALLOW_ALL === "true" || env.GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS === "true") return true;
  const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
  const folders = userFiles(env).flatMap((file) => stringsIn(readSettings(file).trustedFolders));
  return folders.some((folder) => below(real(folder), real(cwd)) !== null);
}

/** `files` are given strongest first. */
export function hooksTurnedOff(files: readonly string[]): string | null {
  const deciding = files.find((file) => readSettings(file).disableAllHooks !== undefined);
  if (!deciding || readSettings(deciding).disableAllHooks !== true) return null;
  return `${deciding} turns off Copilot CLI's hooks, so Belay cannot guard it. Remove \`disableAllHooks\` there.`;
}

export function userMcpServers(env: Env): JsonObject {
  return objectOf(readSettings(join(userFolder(env), "mcp-config.json")).mcpServers);
}

/** A project's file may list its servers with no key around them. */
export function projectMcpServers(cwd: string): JsonObject {
  const root = repositoryRoot(cwd);
  const files = PROJECT_MCP_FILES.map((name) => readSettings(join(root, name)));
  return Object.assign({}, ...files.map((settings) => objectOf(settings.mcpServers ?? settings)));
}

export function billingOf(env: Env): string {
  if (env.COPILOT_PROVIDER_BASE_URL) return "your own provider (COPILOT_PROVIDER_BASE_URL)";
  const variable = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"].find((name) => env[name]);
  return variable ? `a GitHub token (${variable})` : "your GitHub login";
}

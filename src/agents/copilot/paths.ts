import { homedir } from "node:os";
import { join } from "node:path";
import type { Env } from "../../core/machine.ts";

/** The entries of the user's folder that steer later runs, with what a missing one is shown as. Null is a folder. */
export const USER_SETTINGS: Readonly<Record<string, string | null>> = {
  "settings.json": "{}",
  "mcp-config.json": '{"mcpServers":{}}',
  "lsp-config.json": '{"lspServers":{}}',
  "permissions-config.json": "{}",
  "copilot-instructions.md": "",
  agents: null,
  extensions: null,
  hooks: null,
  "installed-plugins": null,
  instructions: null,
  skills: null,
};

/** Holds the trusted folders and the installed plugins, and the login on a machine without a keychain. */
export const STATE_FILE = "config.json";

export const PROJECT_MCP_FILES = [".mcp.json", ".github/mcp.json"];
const PROJECT_SETTINGS = [".github/hooks", ".github/copilot", ".github/extensions", ".github/lsp.json"];

export function userFolder(env: Env): string {
  return env.COPILOT_HOME || join(env.HOME || homedir(), ".copilot");
}

export function sessionsFolder(env: Env): string {
  return join(userFolder(env), "session-state");
}

/** A project's hooks do not go into `.github/hooks`, which is committed and also runs in GitHub's cloud. */
export function hooksFile(where: { root: string } | "user", env: Env): string {
  if (where === "user") return join(userFolder(env), "hooks/belay.json");
  return join(where.root, ".github/copilot/settings.local.json");
}

/** The CLI would run a newer copy of itself that it found in `pkg`. */
export function settingsFiles(workspace: string, env: Env): string[] {
  return [
    ...[...Object.keys(USER_SETTINGS), STATE_FILE, "pkg"].map((name) => join(userFolder(env), name)),
    ...[...PROJECT_SETTINGS, ...PROJECT_MCP_FILES].map((name) => join(workspace, name)),
  ];
}

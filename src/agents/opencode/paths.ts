import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Env } from "../../core/machine.ts";

export const CONFIG_NAMES = ["opencode.json", "opencode.jsonc"];
export const PROJECT_FOLDER = ".opencode";

export function homeFolder(env: Env): string {
  return env.HOME || homedir();
}

/** Settings, plugins, agents and tools. */
export function configFolder(env: Env): string {
  return join(env.XDG_CONFIG_HOME || join(homeFolder(env), ".config"), "opencode");
}

/** Logins and conversations. */
export function dataFolder(env: Env): string {
  return join(env.XDG_DATA_HOME || join(homeFolder(env), ".local/share"), "opencode");
}

/** Locks, past prompts and the models that were last used. */
export function stateFolder(env: Env): string {
  return join(env.XDG_STATE_HOME || join(homeFolder(env), ".local/state"), "opencode");
}

export function cacheFolder(env: Env): string {
  return join(env.XDG_CACHE_HOME || join(homeFolder(env), ".cache"), "opencode");
}

/** An administrator's settings, which outrank all others. */
export function managedFolder(env: Env): string {
  const usual = process.platform === "darwin" ? "/Library/Application Support/opencode" : "/etc/opencode";
  return env.OPENCODE_TEST_MANAGED_CONFIG_DIR || usual;
}

/** This folder and those above it, up to the top of its checkout. The CLI looks for settings in each. */
export function projectFolders(folder: string): string[] {
  const isTop = dirname(folder) === folder || existsSync(join(folder, ".git"));
  return isTop ? [folder] : [folder, ...projectFolders(dirname(folder))];
}

/** The folders that the CLI loads plugins from, weakest first. They may not exist. */
export function pluginFolders(cwd: string, env: Env): string[] {
  const dotted = [...projectFolders(cwd), homeFolder(env)].map((folder) => join(folder, PROJECT_FOLDER));
  return [...new Set([configFolder(env), ...dotted, ...(env.OPENCODE_CONFIG_DIR ? [env.OPENCODE_CONFIG_DIR] : [])])];
}

export function settingsFiles(workspace: string, env: Env): string[] {
  const settingsIn = (folder: string): string[] => [PROJECT_FOLDER, ...CONFIG_NAMES].map((name) => join(folder, name));
  // A name that is protected before it exists would get in the way of ordinary work in a folder such as /tmp.
  const above = projectFolders(workspace).slice(1).flatMap(settingsIn).filter(existsSync);
  const named = [env.OPENCODE_CONFIG, env.OPENCODE_CONFIG_DIR].flatMap((path) => path || []);
  return [...settingsIn(workspace), ...above, configFolder(env), join(homeFolder(env), PROJECT_FOLDER), ...named];
}

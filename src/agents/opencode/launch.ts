// The settings that make a launch load Belay's plugin, and do nothing without it.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { BelayError } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";
import type { Launch } from "../agent.ts";
import { relayCommand } from "../relay.ts";
import { cacheFolder, configFolder, dataFolder, pluginFolders, stateFolder } from "./paths.ts";
import { handlersOf, pluginText } from "./plugin.ts";
import { inlineSettings, managedSettings, ownSettings, settingIn } from "./settings.ts";

/** What the CLI itself puts in that file. */
const IGNORED = ["node_modules", "package.json", "package-lock.json", "bun.lock", ".gitignore"].join("\n");

/**
 * The CLI runs on without a word when a plugin is missing or broken. So a launch has no provider enabled, until the
 * plugin has loaded and gives the person's own back.
 */
export function guardedEnv({ cwd, env, scratch, sandboxed }: Launch): Env {
  const managed = managedSettings(env).find(({ settings }) => settings.enabled_providers !== undefined);
  if (managed)
    throw new BelayError(
      "bad_config",
      `${managed.file} sets \`enabled_providers\`, so OpenCode would run unguarded if Belay's plugin failed to load. Use \`disabled_providers\` there, or another agent.`,
    );
  const handlers = handlersOf("launched", { gate: relayCommand("gate"), report: relayCommand("report") });
  const providers = settingIn(ownSettings(cwd, env), "enabled_providers");
  const plugin = join(scratch, "belay.js");
  const text = pluginText({ handlers, launch: { providers, content: env.OPENCODE_CONFIG_CONTENT ?? "" } });
  writeFileSync(plugin, text, { mode: 0o600 });
  const own = inlineSettings(env);
  const settings = {
    ...own,
    // As the last plugin, it judges a call as the person's own plugins have left it.
    plugin: [...(Array.isArray(own.plugin) ? own.plugin : []), pathToFileURL(plugin).href],
    enabled_providers: [],
    // Its snapshots would not outlast the sandbox.
    ...(sandboxed && { snapshot: false }),
  };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(settings), OPENCODE_PURE: undefined };
}

/** The CLI makes these when it starts, and gives up if it cannot, as in a folder that the sandbox has made read-only. */
export function prepareFolders({ cwd, env }: Launch): void {
  for (const folder of [configFolder(env), dataFolder(env), stateFolder(env), cacheFolder(env)])
    mkdirSync(folder, { recursive: true });
  const unprepared = pluginFolders(cwd, env).filter(
    (each) => existsSync(each) && !existsSync(join(each, ".gitignore")),
  );
  for (const folder of unprepared) {
    try {
      writeFileSync(join(folder, ".gitignore"), IGNORED, { flag: "wx" });
    } catch {
      // The CLI does without the file in a folder that the person cannot write either.
    }
  }
}

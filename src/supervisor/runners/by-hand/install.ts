import { mkdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { InstalledHooks } from "../../../agents/installed-hooks.ts";
import { installedRelayCommand } from "../../../agents/relay.ts";
import { HOOK_TIMEOUT_MS } from "../../../agents/timeouts.ts";
import type { JsonObject } from "../../../core/json.ts";
import type { Env } from "../../../core/machine.ts";
import { shellQuote } from "../../../core/text.ts";
import { readIfPresent, replaceFile } from "../../../host/files.ts";
import { findProgram } from "../../../host/processes/find.ts";
import { realPath } from "../../../host/real-path.ts";
import { belayCommand } from "../../../host/self.ts";
import { HookPlugin } from "./hook-plugin.ts";
import { HookSettings } from "./hook-settings.ts";

interface HookChange {
  agent: string;
  file: string;
  changed: boolean;
  /** What the person must still do. */
  next: string | null;
}

/**
 * Reads the settings file now, and returns the function that writes it. A caller can so read several files first, and
 * change none if any is bad.
 */
export function planHooks(
  verb: "install" | "uninstall",
  agent: string,
  installedHooks: InstalledHooks,
  where: { root: string } | "user",
  env: Env,
): () => HookChange {
  const file = installedHooks.settingsFile(where, env);
  const settings = readHooks(file, installedHooks, installedHooks.allowsComments || verb === "uninstall");
  const before = settings.text;
  if (verb === "install") settings.install(hookHandlers(agent, installedHooks, env));
  else settings.uninstall();
  return () => {
    const changed = settings.text !== before;
    if (changed) save(file, settings.text);
    const local = where !== "user" && "The hooks name this machine's paths, so do not commit that file.";
    return {
      agent,
      file,
      changed,
      next: (verb === "install" && [local, installedHooks.afterInstall].filter(Boolean).join(" ")) || null,
    };
  };
}

function readHooks(file: string, { plugin }: InstalledHooks, allowsComments: boolean): HookSettings | HookPlugin {
  const text = readIfPresent(file);
  return plugin ? new HookPlugin(file, text, plugin) : new HookSettings(file, text, allowsComments);
}

function save(file: string, text: string | null): void {
  if (text === null) {
    rmSync(file);
    return;
  }
  // Settings are often a link into a repository of dotfiles, and may be private.
  const target = realPath(file);
  mkdirSync(dirname(target), { recursive: true });
  replaceFile(target, text, statSync(target, { throwIfNoEntry: false })?.mode);
}

export function hookHandlers(agent: string, installedHooks: InstalledHooks, env: Env): Record<string, JsonObject> {
  return installedHooks.handlers(commandsFor(agent, env), HOOK_TIMEOUT_MS);
}

/** The project's settings and the user's, where they have Belay's hooks. */
export function findInstalls(
  installedHooks: InstalledHooks,
  root: string,
  env: Env,
): { file: string; handlers: Map<string, JsonObject> }[] {
  return [...new Set([installedHooks.settingsFile({ root }, env), installedHooks.settingsFile("user", env)])]
    .map((file) => ({
      file,
      handlers: readHooks(file, installedHooks, installedHooks.allowsComments).installed(),
    }))
    .filter(({ handlers }) => handlers.size > 0);
}

/** By absolute path, since an agent's hooks may not have the user's PATH. Without bash, every hook starts Node. */
function commandsFor(agent: string, env: Env): { gate: string; report: string } {
  const belay = `${belayCommand().map(shellQuote).join(" ")} hook ${agent}`;
  const bash = findProgram("bash", { PATH: `/bin:/usr/bin:${env.PATH ?? ""}` }, "/");
  const hook = bash ? installedRelayCommand(bash, belay) : belay;
  const failed = "Belay cannot run, so this call is denied. A person should run: belay doctor";
  return { gate: `${hook} || { echo '${failed}' >&2; exit 2; }`, report: `${hook} --report || true` };
}

// Writes the plugin that OpenCode loads, and reads Belay's hooks back from it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isObject, type JsonObject, objectOf, parseObject } from "../../core/json.ts";
import { eventsIn, type HookMode, type HookSource } from "../hooks.ts";
import { HOOK_EVENTS } from "./tools.ts";

const LAST_LINE = /^export const Belay = connect\((.*)\);$/m;

interface PluginSettings {
  handlers: Readonly<Record<string, JsonObject>>;
  /** What a launch has replaced: the person's `enabled_providers`, and their `OPENCODE_CONFIG_CONTENT`. */
  launch?: { providers: unknown; content: string };
}

/** A whole copy, since OpenCode would silently skip a plugin that imports a Belay which has since been moved. */
export function pluginText(settings: PluginSettings): string {
  // The build puts the source beside the bundle.
  const source = readFileSync(join(__dirname, "opencode-plugin.mjs"), "utf8");
  return `${source}\nexport const Belay = connect(${JSON.stringify(settings)});\n`;
}

export function handlersIn(text: string): Record<string, JsonObject> | null {
  const handlers = parseObject(LAST_LINE.exec(text)?.[1] ?? "")?.handlers;
  if (!isObject(handlers)) return null;
  return Object.fromEntries(Object.entries(handlers).map(([event, handler]) => [event, objectOf(handler)]));
}

export function handlersOf(source: HookSource, commands: Record<HookMode, string>): Record<string, JsonObject> {
  return Object.fromEntries(eventsIn(HOOK_EVENTS, source).map(([event, mode]) => [event, { command: commands[mode] }]));
}

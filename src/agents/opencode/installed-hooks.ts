import { existsSync } from "node:fs";
import { join } from "node:path";
import { type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import type { Turn } from "../hooks.ts";
import type { InstalledHooks } from "../installed-hooks.ts";
import { subagentOf } from "./calls.ts";
import { OpenCodeHooks } from "./hooks.ts";
import { configFolder, PROJECT_FOLDER } from "./paths.ts";
import { handlersIn, handlersOf, pluginText } from "./plugin.ts";
import { replyTo } from "./replies.ts";
import { isOn } from "./settings.ts";
import { messageIn } from "./stream.ts";
import { HOOK_EVENTS } from "./tools.ts";

export const installedHooks: InstalledHooks = {
  events: HOOK_EVENTS,
  settingsFile,
  plugin: { textOf: (handlers) => pluginText({ handlers }), handlersIn },
  allowsComments: true,
  handlers: (commands) => handlersOf("installed", commands),
  afterInstall: "OpenCode loads plugins when it starts, so restart it.",
  hookProblem,
  turnOf,
  openReader: (options) => new OpenCodeHooks(options),
  reply: replyTo,
  reportsInterrupts: true,
  probe: (command, cwd) => ({
    session_id: "belay-probe",
    cwd,
    hook_event_name: "tool.execute.before",
    input: { tool: "bash" },
    output: { args: { command } },
  }),
};

function settingsFile(where: { root: string } | "user", env: Env): string {
  return join(where === "user" ? configFolder(env) : join(where.root, PROJECT_FOLDER), "plugins/belay.js");
}

function hookProblem(_root: string, env: Env): string | null {
  if (isOn(env.OPENCODE_PURE)) return "OPENCODE_PURE turns off OpenCode's plugins. Unset it.";
  const skipsProject = isOn(env.OPENCODE_DISABLE_PROJECT_CONFIG) && !existsSync(settingsFile("user", env));
  return skipsProject ? "OPENCODE_DISABLE_PROJECT_CONFIG turns off a project's plugins. Install with --user." : null;
}

function turnOf(payload: JsonObject): Turn | null {
  if (subagentOf(payload.lineage)) return null;
  if (payload.hook_event_name === "chat.message") {
    const typed = objectsOf(objectOf(payload.output).parts).filter(({ synthetic }) => !synthetic);
    return { type: "prompt", text: textOf(typed) };
  }
  const isIdle = objectOf(objectOf(payload.input).status).type === "idle";
  return payload.hook_event_name === "session.status" && isIdle ? endOf(payload) : null;
}

/** The events are those since the last request to the model. */
function endOf(payload: JsonObject): Turn {
  const events = objectsOf(payload.events).filter(({ lineage }) => !subagentOf(lineage));
  const news = events.map(({ properties }) => objectOf(properties));
  const error = objectOf(news.find((each) => each.error)?.error);
  if (error.name === "MessageAbortedError") return { type: "end", answer: null };
  if (error.name) return { type: "end", answer: null, failure: messageIn(error) };
  const words = news.map(({ part }) => objectOf(part)).filter(({ type }) => type === "text");
  return { type: "end", answer: textOf(words) || null };
}

function textOf(parts: readonly JsonObject[]): string {
  return parts.map(({ text }) => stringOf(text) ?? "").join("\n\n");
}

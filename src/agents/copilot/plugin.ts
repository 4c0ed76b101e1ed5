// The plugin that gives one launch its hooks.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { eventsIn, type HookMode } from "../hooks.ts";
import { relayCommand } from "../relay.ts";
import { HOOK_TIMEOUT_S } from "../timeouts.ts";
import { END_OF_STOP, replyTo } from "./replies.ts";
import { HOOK_EVENTS } from "./tools.ts";

const NO_ANSWER = "Belay did not answer, so this run ends here.";
/** Keeps the CLI at the hook until it has taken the signal, so that it makes no further request. */
const SHUTDOWN_S = 10;

/** Returns the plugin's folder. */
export function writePlugin(scratch: string): string {
  const folder = join(scratch, "copilot-plugin");
  const hooks = eventsIn(HOOK_EVENTS, "launched").map(([event, mode]) => [
    event,
    [{ type: "command", bash: hookCommand(event, mode), timeoutSec: HOOK_TIMEOUT_S }],
  ]);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "plugin.json"), JSON.stringify({ name: "belay", hooks: "hooks.json" }));
  writeFileSync(join(folder, "hooks.json"), JSON.stringify({ version: 1, hooks: Object.fromEntries(hooks) }));
  return folder;
}

/**
 * No reply ends a whole run: `interrupt` works only for calls that need a permission, and in a subagent it ends only that
 * subagent. So after a stop the hook signals the CLI, which is its parent. The CLI then saves the conversation and exits.
 */
function hookCommand(event: string, mode: HookMode): string {
  const noAnswer = mode === "gate" ? replyTo(event, { verdict: "stop", reason: NO_ANSWER }) : {};
  return [
    `reply=$(${relayCommand(mode)}) || reply=${shellQuote(JSON.stringify(noAnswer))}`,
    'printf %s "$reply"',
    `case $reply in *${shellQuote(END_OF_STOP)}) kill "$PPID"; exec sleep ${SHUTDOWN_S} ;; esac`,
  ].join("\n");
}

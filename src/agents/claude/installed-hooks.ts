import { eventsIn } from "../hooks.ts";
import type { InstalledHooks } from "../installed-hooks.ts";
import { ClaudeHooks } from "./hooks.ts";
import { settingsFiles, settingsIn } from "./paths.ts";
import { personAllows } from "./permissions.ts";
import { replyTo } from "./replies.ts";
import { HOOK_EVENTS } from "./tools.ts";
import { turnOf } from "./turn.ts";

export const installedHooks: InstalledHooks = {
  events: HOOK_EVENTS,
  settingsFile: (where, env) => settingsFiles(where === "user" ? "/" : where.root, env)[where === "user" ? 0 : 1] ?? "",
  handlers({ gate, report }, timeoutMs) {
    const timeout = timeoutMs / 1000;
    const byMode = {
      gate: { type: "command", command: gate, timeout, onFailure: "block" },
      report: { type: "command", command: report, timeout },
    };
    return Object.fromEntries(eventsIn(HOOK_EVENTS, "installed").map(([event, mode]) => [event, byMode[mode]]));
  },
  allowsComments: false,
  afterInstall: null,
  hookProblem(root, env) {
    const deciding = settingsFiles(root, env).findLast((file) => "disableAllHooks" in settingsIn(file));
    return deciding && settingsIn(deciding).disableAllHooks
      ? `${deciding} sets disableAllHooks. Remove that key.`
      : null;
  },
  turnOf,
  openReader: (options) => new ClaudeHooks(options),
  reply: replyTo,
  personAllows,
  readScreen: async (text) => (await import("./screen.ts")).readScreen(text),
  interactive({ command, args, model }, conversation, handlers) {
    const hooks = Object.entries(handlers ?? {}).map(([event, handler]) => [event, [{ hooks: [handler] }]]);
    return [
      ...(command ?? ["claude"]),
      ...args,
      ...["--permission-mode", "default"],
      ...["--settings", JSON.stringify({ disableAllHooks: false, hooks: Object.fromEntries(hooks) })],
      ...(model ? [`--model=${model}`] : []),
      ...(conversation ? [`--resume=${conversation}`] : []),
    ];
  },
  probe: (command, cwd) => ({
    hook_event_name: "PreToolUse",
    session_id: "probe",
    cwd,
    tool_name: "Bash",
    tool_input: { command },
  }),
};

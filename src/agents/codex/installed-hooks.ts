import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { type JsonObject, stringOf } from "../../core/json.ts";
import { eventsIn, type Turn } from "../hooks.ts";
import type { InstalledHooks } from "../installed-hooks.ts";
import { CodexHooks } from "./hooks.ts";
import { userFolder } from "./paths.ts";
import { replyTo } from "./replies.ts";
import { hookProblem, isTrusted } from "./settings.ts";
import { HOOK_EVENTS } from "./tools.ts";

/** The longest that Codex lets a hook delay its exit. */
const CLOSING_TIMEOUT_S = 3;
const CLOSING_EVENTS = ["Interrupt", "SessionEnd"];

export const installedHooks: InstalledHooks = {
  events: HOOK_EVENTS,
  settingsFile: (where, env) => join(where === "user" ? userFolder(env) : join(where.root, ".codex"), "hooks.json"),
  handlers({ gate, report }, timeoutMs) {
    // Exit code 2 is a denial only with something on stderr.
    const commands = { gate: `{ ${gate}; } || { echo 'Belay could not check this call.' >&2; exit 2; }`, report };
    const handlers = eventsIn(HOOK_EVENTS, "installed").map(([event, mode]) => {
      const timeout = CLOSING_EVENTS.includes(event) ? CLOSING_TIMEOUT_S : Math.ceil(timeoutMs / 1000);
      return [event, { type: "command", command: commands[mode], timeout }];
    });
    return Object.fromEntries(handlers);
  },
  afterInstall:
    "Start Codex, trust the project, and trust Belay's hooks under /hooks. Until then Codex skips them without a word.",
  allowsComments: false,
  hookProblem,
  isTrusted,
  turnOf,
  openReader: (options) => new CodexHooks(options),
  reply: (event, verdict) => replyTo(event, verdict, "installed"),
  readScreen: async (text) => (await import("./screen.ts")).readScreen(text),
  willRunHooks(startedAtMs, root, env) {
    // Codex reads its hooks once, as it starts.
    const wasRead = (file: string): boolean =>
      (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < startedAtMs + 1000;
    const files = [installedHooks.settingsFile({ root }, env), installedHooks.settingsFile("user", env)];
    return (
      !hookProblem(root, env) &&
      files.some((file) => wasRead(file) && isTrusted(file, env) && readFileSync(file, "utf8").includes(" hook codex"))
    );
  },
  sessionFlag: "--no-daemon",
  reportsInterrupts: true,
  // As in a launched run, Codex's own sandbox is off. It would refuse what Belay has allowed, and cut `belay` commands
  // off from their job.
  interactive: ({ command, args, model }, conversation, handlers) =>
    handlers
      ? null
      : [
          ...(command ?? ["codex"]),
          ...(conversation ? ["resume", conversation] : []),
          ...["--no-daemon", "-s", "danger-full-access"],
          ...args,
          ...(model ? [`--model=${model}`] : []),
        ],
  probe: (command, cwd) => ({
    session_id: "belay-probe",
    transcript_path: null,
    cwd,
    hook_event_name: "PreToolUse",
    tool_name: "Bash",
    tool_input: { command },
    tool_use_id: "belay-probe",
  }),
};

function turnOf(payload: JsonObject): Turn | null {
  // A subagent has prompts and stops of its own.
  if (payload.agent_id) return null;
  switch (payload.hook_event_name) {
    case "SessionStart":
      return { type: "ready" };
    case "UserPromptSubmit":
      return { type: "prompt", text: stringOf(payload.prompt) ?? "" };
    case "Stop":
      return { type: "end", answer: stringOf(payload.last_assistant_message) ?? "" };
    case "Interrupt":
    case "SessionEnd":
      return { type: "end", answer: null };
    default:
      return null;
  }
}

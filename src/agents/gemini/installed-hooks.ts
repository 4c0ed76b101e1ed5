import { messageOf } from "../../core/errors.ts";
import { type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { eventsIn, type Turn } from "../hooks.ts";
import type { InstalledHooks } from "../installed-hooks.ts";
import { GeminiHooks } from "./hooks.ts";
import { settingsFile } from "./paths.ts";
import { INSTALLED_HOOK, replyTo } from "./replies.ts";
import { hooksTurnedOff, isTrusted, overridingFiles, readSettings, settingIn } from "./settings.ts";
import { HOOK_EVENTS } from "./tools.ts";

/** All that the hook says when the provider has failed. */
const NO_RESPONSE = "[no response text]";

export const installedHooks: InstalledHooks = {
  events: HOOK_EVENTS,
  settingsFile,
  handlers(commands, timeout) {
    const handler = (command: string): JsonObject => ({ type: "command", name: INSTALLED_HOOK, command, timeout });
    return Object.fromEntries(
      eventsIn(HOOK_EVENTS, "installed").map(([event, mode]) => [event, handler(commands[mode])]),
    );
  },
  allowsComments: true,
  afterInstall: "Gemini CLI runs hooks only in folders that you trust. Restart it, and trust the folder if it asks.",
  hookProblem(root, env) {
    try {
      return settingsProblem(root, env);
    } catch (error) {
      return messageOf(error);
    }
  },
  turnOf,
  openReader: (options) => new GeminiHooks(options),
  reply: replyTo,
  readScreen: async (text) => (await import("./screen.ts")).readScreen(text),
  // No hook can answer its approval dialogs, so a session that nobody watches must have none.
  interactive: ({ command, args, model }, conversation, handlers) =>
    handlers
      ? null
      : [
          ...(command ?? ["gemini"]),
          ...args,
          "--approval-mode=yolo",
          ...(model ? [`--model=${model}`] : []),
          ...(conversation ? [`--resume=${conversation}`] : []),
        ],
  probe: (command, cwd) => ({
    session_id: "belay-probe",
    cwd,
    hook_event_name: "BeforeTool",
    tool_name: "run_shell_command",
    tool_input: { command },
  }),
};

function settingsProblem(root: string, env: Env): string | null {
  const files = [...overridingFiles(root, env), settingsFile("user", env)];
  const listing = files.find((file) =>
    [objectOf(readSettings(file).hooksConfig).disabled].flat().includes(INSTALLED_HOOK),
  );
  if (listing)
    return `${listing} disables Belay's hooks. Remove "${INSTALLED_HOOK}" from \`hooksConfig.disabled\` there.`;
  const trusted =
    env.GEMINI_CLI_TRUST_WORKSPACE === "true" ||
    settingIn(files, "security", "folderTrust", "enabled")?.value === false ||
    isTrusted(root, env);
  const distrust = "Gemini CLI runs no hooks in a folder that it does not trust. Run `/permissions trust` in it here.";
  return hooksTurnedOff(files) ?? (trusted ? null : distrust);
}

function turnOf(payload: JsonObject): Turn | null {
  const answer = stringOf(payload.prompt_response) ?? null;
  switch (payload.hook_event_name) {
    case "SessionStart":
      return { type: "ready" };
    case "BeforeAgent":
      return { type: "prompt", text: stringOf(payload.prompt) ?? "" };
    case "AfterAgent":
    case "SessionEnd": {
      const failure = "Gemini CLI ended its turn without a response. Its screen may say why.";
      return answer === NO_RESPONSE ? { type: "end", answer: null, failure } : { type: "end", answer };
    }
    default:
      return null;
  }
}

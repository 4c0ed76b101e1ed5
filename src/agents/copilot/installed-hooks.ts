import { type JsonObject, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { eventsIn, type Turn } from "../hooks.ts";
import type { InstalledHooks } from "../installed-hooks.ts";
import { CopilotHooks } from "./hooks.ts";
import { hooksFile } from "./paths.ts";
import { replyTo } from "./replies.ts";
import { hooksTurnedOff, isTrusted, readSettings, repositoryFiles, userFiles } from "./settings.ts";
import { HOOK_EVENTS } from "./tools.ts";

export const installedHooks: InstalledHooks = {
  events: HOOK_EVENTS,
  settingsFile: hooksFile,
  handlers(commands, timeoutMs) {
    const handler = (command: string): JsonObject => ({ type: "command", command, timeout: timeoutMs / 1000 });
    return Object.fromEntries(
      eventsIn(HOOK_EVENTS, "installed").map(([event, mode]) => [event, handler(commands[mode])]),
    );
  },
  allowsComments: false,
  afterInstall: "Restart Copilot CLI. It runs a project's hooks only in a folder that you trust.",
  hookProblem,
  turnOf,
  parentOf: (payload) => stringOf(payload.parent_agent_id),
  openReader: (options) => new CopilotHooks(options),
  reply: replyTo,
  probe: (command, cwd) => ({
    hook_event_name: "PreToolUse",
    session_id: "belay-probe",
    cwd,
    tool_name: "Bash",
    tool_input: { command },
  }),
};

function hookProblem(root: string, env: Env): string | null {
  if (isTrusted(root, env)) return hooksTurnedOff([...repositoryFiles(root), ...userFiles(env)]);
  const isInstalledForUser = readSettings(hooksFile("user", env)).hooks !== undefined;
  const distrust = "Copilot CLI runs a project's hooks only in a trusted folder. Start it here, and trust the folder.";
  return isInstalledForUser ? hooksTurnedOff(userFiles(env)) : distrust;
}

/** A subagent has prompts and stops of its own, which are no turns of the conversation. */
function turnOf(payload: JsonObject): Turn | null {
  if (payload.agent_id !== undefined) return null;
  switch (payload.hook_event_name) {
    case "SessionStart":
      return { type: "ready" };
    case "UserPromptSubmit":
      return { type: "prompt", text: stringOf(payload.prompt) ?? "" };
    // The reader finds the answer in the transcript.
    case "Stop":
      return { type: "end", answer: "" };
    case "SessionEnd": {
      const failure = payload.reason === "error" ? "Copilot CLI ended with an error. Its output says why." : undefined;
      return { type: "end", answer: null, failure };
    }
    default:
      return null;
  }
}

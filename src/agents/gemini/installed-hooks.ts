import { BelayError, messageOf } from "../../core/errors.ts";
import type { AgentEvent } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { eventsIn } from "../hook-events.ts";
import type { InstalledHookEvent, InstalledHookResponse, InstalledHooks } from "../installed-hooks.ts";
import { telling } from "../replies.ts";
import { callOf, resultFrom } from "./calls.ts";
import { settingsFile } from "./paths.ts";
import { denying, INSTALLED_HOOK, stopping } from "./replies.ts";
import { hooksTurnedOff, isTrusted, overridingFiles, readSettings, settingIn } from "./settings.ts";
import { HOOK_EVENTS } from "./tools.ts";
import { Transcripts } from "./transcripts.ts";
import { UsageReader } from "./usage.ts";

const ASK_THE_PERSON = "This needs a person's approval. Do not try another way: ask the person to run it themselves.";

export const installedHooks: InstalledHooks = {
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
  read(payload) {
    const [conversation, cwd] = [stringOf(payload.session_id), stringOf(payload.cwd)];
    if (!conversation || !cwd || !stringOf(payload.hook_event_name))
      throw new BelayError("bad_input", "The hook does not name its event, session and folder.");
    const event = eventOf(payload);
    return {
      conversation,
      cwd,
      event,
      usage: (cursor) => usageSince(cursor, payload),
      reply: (response) => replyTo(payload.hook_event_name, event, response),
      reportsDenials: false,
    };
  },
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
  denial: denying,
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

function eventOf(payload: JsonObject): InstalledHookEvent["event"] {
  switch (payload.hook_event_name) {
    case "SessionStart":
      return { type: "ready" };
    case "BeforeAgent":
      return { type: "prompt", text: stringOf(payload.prompt) ?? "" };
    case "BeforeTool":
      return { type: "call", call: callOf(payload) };
    case "AfterTool": {
      const call = callOf(payload);
      const result = resultFrom(call, objectOf(payload.tool_response));
      return { type: "results", results: [{ type: "result", call, result }] };
    }
    case "AfterAgent":
    case "SessionEnd":
      // This text is all that the hook says when the provider has failed.
      return payload.prompt_response === "[no response text]"
        ? {
            type: "turn_end",
            answer: null,
            failure: "Gemini CLI ended its turn without a response. Its screen may say why.",
          }
        : { type: "turn_end", answer: stringOf(payload.prompt_response) ?? null };
    default:
      return { type: "ignored" };
  }
}

function usageSince(cursor: unknown, payload: JsonObject): ReturnType<InstalledHookEvent["usage"]> {
  const offsets = Object.entries(objectOf(cursor)).map(([file, offset]) => [file, countOf(offset) ?? 0]);
  const transcripts = new Transcripts(Object.fromEntries(offsets));
  transcripts.follow(payload);
  const usage = new UsageReader();
  try {
    const events: AgentEvent[] = [...transcripts.read()].flatMap(({ reply }) => usage.reply(reply));
    return { events, cursor: transcripts.offsets() };
  } catch (error) {
    return { events: [{ type: "usage_unreadable", reason: messageOf(error) }], cursor };
  }
}

function replyTo(name: unknown, { type }: InstalledHookEvent["event"], response: InstalledHookResponse): JsonObject {
  if (!("reason" in response))
    return { ...telling(name, response.warning), ...(response.notice ? { systemMessage: response.notice } : {}) };
  // After an answer, a denial would become a new prompt.
  if (type === "turn_end" || type === "ignored") return { systemMessage: response.reason };
  if (response.verdict === "stop") return stopping(response.reason);
  // The CLI's own `ask` hangs a headless run, and a hook cannot tell whether it is in one.
  return denying(response.verdict === "ask" ? `${response.reason} ${ASK_THE_PERSON}` : response.reason);
}

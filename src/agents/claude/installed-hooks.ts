import { existsSync, readFileSync } from "node:fs";
import { BelayError } from "../../core/errors.ts";
import { countOf, type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import { eventsIn } from "../hook-events.ts";
import type { InstalledHookEvent, InstalledHookResponse, InstalledHooks } from "../installed-hooks.ts";
import { permission, telling } from "../replies.ts";
import { callOf, finishedCall } from "./calls.ts";
import { INTERRUPTED, TASK_ENDED } from "./markers.ts";
import { settingsFiles, settingsIn } from "./paths.ts";
import { blocking, decision, halting } from "./replies.ts";
import { HOOK_EVENTS } from "./tools.ts";
import { Transcripts } from "./transcripts.ts";
import { UsageReader } from "./usage.ts";

const RUN_IT_AS_A_CALL = "Run the command with the Bash tool instead, so that the person can be asked.";

export const installedHooks: InstalledHooks = {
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
  read,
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
  denial: (reason) => decision("deny", reason),
  probe: (command, cwd) => ({
    hook_event_name: "PreToolUse",
    session_id: "probe",
    cwd,
    tool_name: "Bash",
    tool_input: { command },
  }),
};

function read(payload: JsonObject): InstalledHookEvent {
  const [name, conversation, cwd, file] = [
    payload.hook_event_name,
    payload.session_id,
    payload.cwd,
    payload.transcript_path,
  ].map(stringOf);
  if (!name || !conversation || !cwd)
    throw new BelayError("bad_input", "The hook's input lacks its event, session or folder.");
  return {
    conversation,
    cwd,
    event: eventOf(name, payload, cwd, file),
    usage(cursor) {
      if (!file) return { events: [], cursor };
      const offsets = Object.entries(objectOf(cursor)).map(([path, offset]): [string, number] => [
        path,
        countOf(offset) ?? 0,
      ]);
      const transcripts = new Transcripts(file, new UsageReader(), new Map(offsets));
      return { events: transcripts.read(), cursor: transcripts.offsets() };
    },
    reply: (response) => reply(name, response),
    reportsDenials: true,
  };
}

function eventOf(
  name: string,
  payload: JsonObject,
  cwd: string,
  transcript: string | undefined,
): InstalledHookEvent["event"] {
  const id = stringOf(payload.agent_id);
  const depth = id && transcript ? new Transcripts(transcript, new UsageReader()).depthOf(id) : undefined;
  const where = { cwd, transcript, subagent: id === undefined ? undefined : { id, depth: depth ?? 1 } };
  const text = stringOf(payload.prompt) ?? "";
  const uses = objectsOf(payload.tool_calls);
  switch (name) {
    case "PreToolUse":
    case "PreSkillShellCommand":
      if (!stringOf(payload.tool_name) || !payload.tool_input)
        throw new BelayError("bad_input", "The hook's input names no call.");
      return {
        type: "call",
        call: callOf(payload, where),
        ...(objectOf(payload.tool_input).run_in_background === true &&
          payload.tool_name === "Bash" && { inBackground: true }),
      };
    case "SessionStart":
      return { type: "ready" };
    case "PermissionRequest":
      return { type: "permission", call: callOf(payload, where) };
    case "PostToolBatch":
      return {
        type: "results",
        results: uses.map((use) => ({
          type: "result",
          ...finishedCall(use, where, stringOf(uses[0]?.tool_use_id), false),
        })),
      };
    case "UserPromptSubmit":
      return text.startsWith(TASK_ENDED)
        ? { type: "ignored" }
        : { type: "prompt", text, countInterrupts: () => interruptsIn(stringOf(payload.transcript_path)) };
    case "StopFailure":
      return {
        type: "turn_end",
        answer: null,
        failure: stringOf(payload.last_assistant_message ?? payload.error) ?? "The provider failed.",
      };
    case "SessionEnd":
      return { type: "turn_end", answer: null };
    case "Stop": {
      const stillRunning = backgroundWorkOf(objectsOf(payload.background_tasks));
      return { type: "turn_end", answer: stringOf(payload.last_assistant_message) ?? "", stillRunning };
    }
    default:
      return { type: "ignored" };
  }
}

function backgroundWorkOf(tasks: readonly JsonObject[]): "subagents" | "commands" | undefined {
  if (tasks.length === 0) return undefined;
  return tasks.some(({ type }) => type === "subagent") ? "subagents" : "commands";
}

function reply(event: string, response: InstalledHookResponse): JsonObject {
  if (event === "PermissionRequest") return permission(response);
  if ("reason" in response) {
    const halt = response.verdict === "stop" && halting(response.reason);
    if (event === "PreSkillShellCommand") {
      // The CLI has no dialog for a skill's inline command.
      const reason = response.verdict === "ask" ? `${response.reason} ${RUN_IT_AS_A_CALL}` : response.reason;
      return { ...halt, ...blocking(reason) };
    }
    return {
      ...halt,
      ...(event === "PreToolUse" && decision(response.verdict === "ask" ? "ask" : "deny", response.reason)),
    };
  }
  if (response.verdict === "allow" && event === "PreToolUse") return decision("allow");
  return { ...telling(event, response.warning), systemMessage: response.notice };
}

/** No hook reports an interrupt. Quoted in a message, the marker has its quotes escaped. */
function interruptsIn(transcript: string | undefined): number {
  if (!transcript || !existsSync(transcript)) return 0;
  return readFileSync(transcript, "utf8").split(`"text":"${INTERRUPTED}`).length - 1;
}

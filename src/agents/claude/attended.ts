import { BelayError } from "../../core/errors.ts";
import { countOf, type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import type { Attended, AttendedHook, AttendedVerdict } from "../attended.ts";
import { callOf, finishedCall } from "./calls.ts";
import { settingsFiles, settingsIn } from "./paths.ts";
import { Transcripts } from "./transcripts.ts";
import { UsageReader } from "./usage.ts";

const REPORTED = ["UserPromptSubmit", "PostToolBatch", "Stop", "StopFailure", "SessionEnd"];

export const attended: Attended = {
  settingsFile: (where, env) => settingsFiles(where === "user" ? "/" : where.root, env)[where === "user" ? 0 : 1] ?? "",
  handlers({ gate, report }, timeoutMs) {
    const timeout = timeoutMs / 1000;
    return {
      PreToolUse: { type: "command", command: gate, timeout, onFailure: "block" },
      ...Object.fromEntries(REPORTED.map((event) => [event, { type: "command", command: report, timeout }])),
    };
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
  denial: (reason) => decision("deny", reason),
  probe: (command, cwd) => ({
    hook_event_name: "PreToolUse",
    session_id: "probe",
    cwd,
    tool_name: "Bash",
    tool_input: { command },
  }),
};

function read(payload: JsonObject): AttendedHook {
  const [name, session, cwd, file] = [
    payload.hook_event_name,
    payload.session_id,
    payload.cwd,
    payload.transcript_path,
  ].map(stringOf);
  if (!name || !session || !cwd)
    throw new BelayError("bad_input", "The hook's input lacks its event, session or folder.");
  return {
    session,
    cwd,
    event: eventOf(name, payload, cwd, file),
    usage(cursor) {
      if (!file) return { events: [], cursor };
      const offsets = Object.entries(objectOf(cursor)).map(([path, offset]): [string, number] => [
        path,
        countOf(offset) ?? 0,
      ]);
      const transcripts = new Transcripts(file, new UsageReader(() => null), new Map(offsets));
      return { events: transcripts.read(), cursor: transcripts.offsets() };
    },
    reply: (verdict) => reply(name, verdict),
    reportsDenials: true,
  };
}

function eventOf(
  name: string,
  payload: JsonObject,
  cwd: string,
  transcript: string | undefined,
): AttendedHook["event"] {
  const id = stringOf(payload.agent_id);
  const depth = id && transcript ? new Transcripts(transcript, new UsageReader(() => null)).depthOf(id) : undefined;
  const where = { cwd, subagent: id === undefined ? undefined : { id, depth: depth ?? 1 } };
  const text = stringOf(payload.prompt) ?? "";
  const uses = objectsOf(payload.tool_calls);
  switch (name) {
    case "PreToolUse":
      if (!stringOf(payload.tool_name) || !payload.tool_input)
        throw new BelayError("bad_input", "The hook's input names no call.");
      return { type: "call", call: callOf(payload, where) };
    case "PostToolBatch":
      return {
        type: "results",
        results: uses.map((use) => ({
          type: "result",
          ...finishedCall(use, where, stringOf(uses[0]?.tool_use_id), false),
        })),
      };
    case "UserPromptSubmit":
      // The CLI wakes itself this way when background work ends.
      return text.startsWith("<task-notification>") ? { type: "ignored" } : { type: "prompt", text };
    case "Stop":
    case "StopFailure":
    case "SessionEnd": {
      const subagentsWork = objectsOf(payload.background_tasks).some(({ type }) => type === "subagent");
      return subagentsWork
        ? { type: "ignored" }
        : { type: "turn_end", answer: stringOf(payload.last_assistant_message) ?? null };
    }
    default:
      return { type: "ignored" };
  }
}

function reply(event: string, verdict: AttendedVerdict): JsonObject {
  if (verdict.verdict === "pass") {
    const context = verdict.warning && {
      hookSpecificOutput: { hookEventName: event, additionalContext: verdict.warning },
    };
    return { ...context, systemMessage: verdict.notice };
  }
  const halt = verdict.verdict === "stop" && { continue: false, stopReason: verdict.reason };
  return {
    ...halt,
    ...(event === "PreToolUse" && decision(verdict.verdict === "ask" ? "ask" : "deny", verdict.reason)),
  };
}

function decision(permissionDecision: "ask" | "deny", reason: string): JsonObject {
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: reason } };
}

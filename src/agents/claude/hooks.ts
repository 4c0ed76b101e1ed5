import { BelayError } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import type { GuardResponse } from "../../core/guard-response.ts";
import { type JsonObject, objectsOf, stringOf } from "../../core/json.ts";
import type { Exchange } from "../agent.ts";
import { permission, telling } from "../replies.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import { callOf, finishedCall } from "./calls.ts";
import { blocking, decision, halting } from "./replies.ts";

const RESERVED = "Claude Code keeps this for a person, by an `ask` rule or because the file is sensitive.";
const NO_WORKTREE = "Belay checks the work in this folder, so do it here, without a worktree.";
/** These tools need a person to talk to, which an approval cannot provide. */
const INTERACTIVE = ["AskUserQuestion", "ExitPlanMode"];

export function exchangeOf(payload: JsonObject, subagent: Call["subagent"], failed: ReadonlySet<unknown>): Exchange {
  const where = { cwd: stringOf(payload.cwd), subagent, transcript: stringOf(payload.transcript_path) };
  const event = payload.hook_event_name;
  if (event === "UserPromptSubmit") return { observations: [{ type: "start" }], reply: haltIfStopped };
  if (event === "PreToolUse")
    return { observations: [], asks: { call: callOf(payload, where), patienceMs: PATIENCE_MS }, reply: answerCall };
  if (event === "PreSkillShellCommand")
    return {
      observations: [],
      asks: { call: callOf(payload, where), patienceMs: PATIENCE_MS },
      reply: answerSkillCommand,
    };
  // The CLI makes no worktree unless the reply names one.
  if (event === "WorktreeCreate") return { observations: [], reply: () => blocking(NO_WORKTREE) };
  if (event === "PermissionRequest") {
    // It fires only for what a PreToolUse `allow` does not cover: the user's `ask` rules and sensitive files.
    const call = callOf(payload, where);
    if (INTERACTIVE.includes(call.tool))
      return { observations: [], reply: () => permission({ verdict: "deny", reason: "Nobody is present." }) };
    return {
      observations: [],
      asks: { call, patienceMs: PATIENCE_MS, reserved: RESERVED },
      reply: permission,
    };
  }
  if (event === "PostToolBatch") {
    const uses = objectsOf(payload.tool_calls);
    const turn = stringOf(uses[0]?.tool_use_id);
    return {
      observations: uses.map((use) => ({
        type: "result",
        ...finishedCall(use, where, turn, failed.has(use.tool_use_id)),
      })),
      reply: (response) => (response.verdict === "allow" ? telling(event, response.warning) : haltIfStopped(response)),
    };
  }
  throw new BelayError("bad_input", "Belay did not ask for this hook event.");
}

function haltIfStopped(response: GuardResponse): JsonObject {
  return response.verdict === "stop" ? halting(response.reason) : {};
}

function answerCall(response: GuardResponse): JsonObject {
  return response.verdict === "allow"
    ? decision("allow")
    : { ...haltIfStopped(response), ...decision("deny", response.reason) };
}

function answerSkillCommand(response: GuardResponse): JsonObject {
  return response.verdict === "allow" ? {} : { ...haltIfStopped(response), ...blocking(response.reason) };
}

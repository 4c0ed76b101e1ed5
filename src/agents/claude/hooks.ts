import { BelayError } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import type { Verdict } from "../../core/guard.ts";
import { type JsonObject, objectsOf, stringOf } from "../../core/json.ts";
import type { Exchange } from "../agent.ts";
import { callOf, finishedCall } from "./calls.ts";

const NEEDS_A_PERSON =
  "Belay cannot give this permission: Claude Code's settings reserve it for a person, and nobody is present. " +
  "Go on without it, or end with a `blocked:` block.";

export function exchangeOf(payload: JsonObject, subagent: Call["subagent"], failed: ReadonlySet<unknown>): Exchange {
  const where = { cwd: stringOf(payload.cwd), subagent };
  const event = payload.hook_event_name;
  if (event === "UserPromptSubmit") return { observations: [{ type: "start" }], reply: halting };
  if (event === "PreToolUse")
    return { observations: [{ type: "call", call: callOf(payload, where) }], reply: decision };
  if (event === "PermissionRequest") {
    // It fires only for what a PreToolUse `allow` does not cover: the user's `ask` rules and sensitive files.
    const denial = { hookEventName: event, decision: { behavior: "deny", message: NEEDS_A_PERSON } };
    return { observations: [], reply: () => ({ hookSpecificOutput: denial }) };
  }
  if (event === "PostToolBatch") {
    const uses = objectsOf(payload.tool_calls);
    const turn = stringOf(uses[0]?.tool_use_id);
    return {
      observations: uses.map((use) => ({
        type: "result",
        ...finishedCall(use, where, turn, failed.has(use.tool_use_id)),
      })),
      reply: (verdict) =>
        verdict.verdict === "allow" && verdict.warning
          ? { hookSpecificOutput: { hookEventName: event, additionalContext: verdict.warning } }
          : halting(verdict),
    };
  }
  throw new BelayError("bad_input", "Belay did not ask for this hook event.");
}

function halting(verdict: Verdict): JsonObject {
  return verdict.verdict === "stop" ? { continue: false, stopReason: verdict.reason } : {};
}

/** `continue: false` alone still runs the tool, and a reply without `hookEventName` is ignored. */
function decision(verdict: Verdict): JsonObject {
  const permission =
    verdict.verdict === "allow"
      ? { permissionDecision: "allow" }
      : { permissionDecision: "deny", permissionDecisionReason: verdict.reason };
  return { ...halting(verdict), hookSpecificOutput: { hookEventName: "PreToolUse", ...permission } };
}

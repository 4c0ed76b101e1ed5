import type { JsonObject } from "../core/json.ts";
import type { Verdict } from "./hooks.ts";

// The replies to hooks that more than one CLI reads in the same form.

/** No decision, and perhaps a word for the model. Gemini CLI ignores it before a call. */
export function telling(event: unknown, text: string | undefined): JsonObject {
  return text ? { hookSpecificOutput: { hookEventName: event, additionalContext: text } } : {};
}

/** A line for the person, which the model does not see. */
export function showing(verdict: Verdict): JsonObject {
  return verdict.verdict === "pass" && verdict.notice ? { systemMessage: verdict.notice } : {};
}

/** Allows a call, with another input in place of its own. The CLI replaces the whole of it. */
export function withInput(updatedInput: JsonObject, warning?: string): JsonObject {
  return {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "allow",
      updatedInput,
      additionalContext: warning,
    },
  };
}

/** Answers a `PermissionRequest`. `pass` and `ask` leave the CLI's dialog to the person. */
export function permission(verdict: Verdict): JsonObject {
  if (verdict.verdict === "pass" || verdict.verdict === "ask") return {};
  const decision = "reason" in verdict ? { behavior: "deny", message: verdict.reason } : { behavior: "allow" };
  return { hookSpecificOutput: { hookEventName: "PermissionRequest", decision } };
}

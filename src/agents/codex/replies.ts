import type { JsonObject } from "../../core/json.ts";
import type { Verdict } from "../../core/verdict.ts";

// Codex runs the call if a denial has one key more than these, or an empty reason.

export function denial(reason: string): JsonObject {
  const permissionDecisionReason = reason.trim() || "Belay denied this.";
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason } };
}

/** Codex's other form of denial. Belay keeps it for ending a run: the hook command knows it by its first key. */
export function halt(reason: string): JsonObject {
  return { decision: "block", reason };
}

/** No decision, and perhaps a word for the model. */
export function advice(hookEventName: unknown, additionalContext: string | undefined): JsonObject {
  return additionalContext ? { hookSpecificOutput: { hookEventName, additionalContext } } : {};
}

export function permission(verdict: Verdict): JsonObject {
  const decision = verdict.verdict === "allow" ? { behavior: "allow" } : { behavior: "deny", message: verdict.reason };
  return { hookSpecificOutput: { hookEventName: "PermissionRequest", decision } };
}

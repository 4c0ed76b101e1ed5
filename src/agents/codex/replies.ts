import type { JsonObject } from "../../core/json.ts";

// Codex runs the call if a denial has one key more than these, or an empty reason.

export function denial(reason: string): JsonObject {
  const permissionDecisionReason = reason.trim() || "Belay denied this.";
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason } };
}

/** Codex's other form of denial. Belay keeps it for ending a run: the hook command knows it by its first key. */
export function halt(reason: string): JsonObject {
  return { decision: "block", reason };
}

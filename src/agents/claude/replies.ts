import type { JsonObject } from "../../core/json.ts";

/** `continue: false` alone still runs the tool, so a call needs a denial too. */
export function halting(reason: string): JsonObject {
  return { continue: false, stopReason: reason };
}

/** A reply without `hookEventName` is ignored. */
export function decision(permissionDecision: "allow" | "ask" | "deny", reason?: string): JsonObject {
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: reason } };
}

/** Refuses at an event other than `PreToolUse`. */
export function blocking(reason: string): JsonObject {
  return { decision: "block", reason };
}

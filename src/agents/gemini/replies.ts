import type { JsonObject } from "../../core/json.ts";

export const HOOK_TIMEOUT_MS = 86_400_000;

export function denying(reason: string): JsonObject {
  return { decision: "deny", reason };
}

export function stopping(reason: string): JsonObject {
  return { ...denying(reason), continue: false, stopReason: reason };
}

/** The model hears this with a result or a prompt. The CLI ignores it before a call. */
export function telling(event: unknown, text: string | undefined): JsonObject {
  return text ? { hookSpecificOutput: { hookEventName: event, additionalContext: text } } : {};
}

/** The name of the hooks that `belay hooks install` adds. */
export const INSTALLED_HOOK = "belay";

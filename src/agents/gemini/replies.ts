import type { JsonObject } from "../../core/json.ts";

export function denying(reason: string): JsonObject {
  return { decision: "deny", reason };
}

export function stopping(reason: string): JsonObject {
  return { ...denying(reason), continue: false, stopReason: reason };
}

/** The name of the hooks that `belay hooks install` adds. */
export const INSTALLED_HOOK = "belay";

import type { Replacement } from "../../core/guard-response.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import type { Verdict } from "../hooks.ts";

const DRAFT_IS_MOVED = "Belay: The file is written as a draft, and then moved to the path that you named.";

/** How the text of every reply to a `stop` ends. A launched CLI's hook command looks for it: see plugin.ts. */
export const END_OF_STOP = '"interrupt":true}';

/** Translates a verdict to the reply that Copilot CLI reads at this event. `input` is that of the call. */
export function replyTo(event: unknown, verdict: Verdict, input: unknown = {}): JsonObject {
  const reply = decisionAt(event, verdict, input);
  return verdict.verdict === "stop" ? { ...reply, interrupt: true } : reply;
}

function decisionAt(event: unknown, verdict: Verdict, input: unknown): JsonObject {
  switch (event) {
    case "PreToolUse":
      return beforeCall(verdict, input);
    case "PermissionRequest":
      if (verdict.verdict === "allow") return { behavior: "allow" };
      return "reason" in verdict ? { behavior: "deny", message: verdict.reason } : {};
    case "PostToolUse":
    case "PostToolUseFailure":
      return telling("reason" in verdict ? verdict.reason : verdict.warning);
    default:
      return {};
  }
}

function beforeCall(verdict: Verdict, input: unknown): JsonObject {
  if (verdict.verdict === "pass") return telling(verdict.warning);
  if (verdict.verdict !== "allow") {
    const permissionDecision = verdict.verdict === "ask" ? "ask" : "deny";
    return { permissionDecision, permissionDecisionReason: verdict.reason };
  }
  const modifiedArgs = replacedInput(input, verdict);
  const isDraft = modifiedArgs !== undefined && verdict.path !== undefined;
  const warning = [verdict.warning, isDraft && DRAFT_IS_MOVED].filter(Boolean).join("\n");
  return { permissionDecision: "allow", ...telling(warning), ...(modifiedArgs && { modifiedArgs }) };
}

/** The CLI replaces the whole input, so the rest is copied. A patch is one text, and has no path to replace. */
export function replacedInput(input: unknown, { command, path }: Replacement): JsonObject | undefined {
  if (!isObject(input)) return undefined;
  if (command) return { ...input, command };
  return path ? { ...input, path } : undefined;
}

function telling(text: string | undefined): JsonObject {
  return text ? { additionalContext: text } : {};
}

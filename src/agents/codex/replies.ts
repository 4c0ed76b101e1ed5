import type { JsonObject } from "../../core/json.ts";
import type { HookSource, Verdict } from "../hooks.ts";
import { permission, showing, telling, withInput } from "../replies.ts";

/** Advice added to each refusal. Codex would run a call whose hook answers `ask`, and no reply can end its turn. */
const NEXT_STEP = {
  ask: " It needs a person: ask the user to run it themselves, and do not try another way.",
  deny: "",
  stop: " Stop, and end your turn.",
};

/** Translates a verdict to the reply that Codex reads at this event. */
export function replyTo(event: unknown, verdict: Verdict, source: HookSource): JsonObject {
  if (verdict.verdict === "stop" && source === "launched") return halt(verdict.reason);
  if (event === "PermissionRequest") return permission(verdict);
  if (event === "PreToolUse" && verdict.verdict === "allow" && verdict.command)
    return withInput({ command: verdict.command }, verdict.warning);
  const reachesModel = event === "PreToolUse" || event === "PostToolUse" || event === "UserPromptSubmit";
  const tell = (text: string | undefined): JsonObject => (reachesModel ? telling(event, text) : {});
  if (!("reason" in verdict)) return { ...showing(verdict), ...tell(verdict.warning) };
  const reason = verdict.reason + NEXT_STEP[verdict.verdict];
  return event === "PreToolUse" ? denial(reason) : { systemMessage: verdict.reason, ...tell(reason) };
}

// Codex runs the call if a denial has one key more than these, or an empty reason.

function denial(reason: string): JsonObject {
  const permissionDecisionReason = reason.trim() || "Belay denied this.";
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason } };
}

/** Codex's other form of denial. Belay keeps it for ending a run: the hook command knows it by its first key. */
export function halt(reason: string): JsonObject {
  return { decision: "block", reason };
}

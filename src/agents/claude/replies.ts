import { type JsonObject, objectOf } from "../../core/json.ts";
import type { Verdict } from "../hooks.ts";
import { permission, showing, telling, withInput } from "../replies.ts";

const NO_WORKTREE = "Belay checks the work in this folder, so do it here, without a worktree.";
const DRAFT_IS_MOVED = "Belay: The file is written as a draft, and then moved to the path that you named.";
const RUN_IT_AS_A_CALL = "Run the command with the Bash tool instead, so that the person can be asked.";

/** Translates a verdict to the reply that Claude Code reads at this event. `input` is that of the call. */
export function replyTo(event: unknown, verdict: Verdict, input: unknown = {}): JsonObject {
  // The CLI makes no worktree unless the reply names one.
  if (event === "WorktreeCreate") return blocking(NO_WORKTREE);
  if (event === "PermissionRequest") return permission(verdict);
  if ("reason" in verdict) {
    // `continue: false` alone still runs the tool, so a call gets a refusal too.
    const halt = verdict.verdict === "stop" && { continue: false, stopReason: verdict.reason };
    return { ...halt, ...refusal(event, verdict) };
  }
  if (event === "PreToolUse" && verdict.verdict === "allow") {
    if (verdict.command) return withInput({ ...objectOf(input), command: verdict.command });
    if (verdict.path) return withInput({ ...objectOf(input), file_path: verdict.path }, DRAFT_IS_MOVED);
    return decision("allow");
  }
  const reachesModel = event === "PreToolUse" || event === "PostToolBatch";
  return { ...telling(event, reachesModel ? verdict.warning : undefined), ...showing(verdict) };
}

function refusal(event: unknown, { verdict, reason }: Verdict & { reason: string }): JsonObject {
  if (event === "PreToolUse") return decision(verdict === "ask" ? "ask" : "deny", reason);
  if (event !== "PreSkillShellCommand") return {};
  // The CLI has no dialog for a skill's inline command.
  return blocking(verdict === "ask" ? `${reason} ${RUN_IT_AS_A_CALL}` : reason);
}

/** A reply without `hookEventName` is ignored. */
function decision(permissionDecision: "allow" | "ask" | "deny", reason?: string): JsonObject {
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: reason } };
}

/** Refuses at an event other than `PreToolUse`. */
function blocking(reason: string): JsonObject {
  return { decision: "block", reason };
}

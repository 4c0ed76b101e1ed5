import { type JsonObject, objectOf } from "../../core/json.ts";
import type { Verdict } from "../hooks.ts";
import { showing, telling } from "../replies.ts";

const ASK_THE_PERSON = "This needs a person's approval. Do not try another way: ask the person to run it themselves.";

/** The name of the hooks that `belay hooks install` adds. */
export const INSTALLED_HOOK = "belay";

/** Translates a verdict to the reply that Gemini CLI reads at this event. */
export function replyTo(event: unknown, verdict: Verdict, input: unknown = {}): JsonObject {
  // The CLI replaces the whole input, so the rest is copied.
  if (event === "BeforeTool" && verdict.verdict === "allow" && verdict.command)
    return {
      hookSpecificOutput: {
        hookEventName: event,
        tool_input: { ...objectOf(input), command: verdict.command },
      },
    };
  if (!("reason" in verdict)) return { ...telling(event, verdict.warning), ...showing(verdict) };
  const { reason } = verdict;
  // After an answer, a denial would become a new prompt.
  if (event === "AfterAgent" || event === "SessionEnd") return { systemMessage: reason };
  if (verdict.verdict === "stop") return { decision: "deny", reason, continue: false, stopReason: reason };
  // The CLI's own `ask` hangs a headless run, and a hook cannot tell whether it is in one.
  return { decision: "deny", reason: verdict.verdict === "ask" ? `${reason} ${ASK_THE_PERSON}` : reason };
}

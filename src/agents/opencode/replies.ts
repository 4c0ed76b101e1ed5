import type { JsonObject } from "../../core/json.ts";
import type { Verdict } from "../hooks.ts";

const ASK_THE_PERSON = "This needs a person's approval. Do not try another way: ask the person to run it themselves.";
/** Without the reason, because the CLI tries again after an error that has a number such as 500 in it. */
const STOPPED = "Belay stopped this task. Run `belay status` to see why.";

/**
 * Translates a verdict to the reply that the plugin obeys at this event. It throws `error`, puts `args` in place of a
 * call's own, adds `append` to a result, and shows `notice` to the person.
 */
export function replyTo(event: unknown, verdict: Verdict): JsonObject {
  if ("reason" in verdict) return refusal(event, verdict);
  const reply: Record<string, unknown> = {};
  if (verdict.verdict === "allow" && verdict.command) reply.args = { command: verdict.command };
  if (verdict.verdict === "pass" && verdict.notice) reply.notice = verdict.notice;
  if (verdict.warning && followsCall(event)) reply.append = verdict.warning;
  return reply;
}

/** Whether the reply to this event can add words to a call's result. */
export function followsCall(event: unknown): boolean {
  return event === "tool.execute.after" || event === "experimental.chat.messages.transform";
}

function refusal(event: unknown, { verdict, reason }: Verdict & { reason: string }): JsonObject {
  // A plugin cannot open one of the CLI's dialogs.
  if (event === "tool.execute.before") return { error: verdict === "ask" ? `${reason} ${ASK_THE_PERSON}` : reason };
  if (event === "chat.params") return { error: STOPPED, notice: reason };
  return followsCall(event) ? { append: reason } : { notice: reason };
}

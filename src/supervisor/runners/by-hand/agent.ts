import type { InstalledHooks } from "../../../agents/installed-hooks.ts";
import { explainSystemError, messageOf } from "../../../core/errors.ts";
import type { ProcessIdentity } from "../../../core/job.ts";
import type { JsonObject } from "../../../core/json.ts";

/** An agent that a person started. */
export interface ByHandAgent {
  /** Its name in `AGENTS`, which is also its lane. */
  name: string;
  process: ProcessIdentity;
  installedHooks: InstalledHooks;
}

export function isGate({ events }: InstalledHooks, event: unknown): boolean {
  return events[String(event)]?.installed === "gate";
}

/** A call that cannot be judged is denied. Failing to record anything else must not break the agent. */
export function replyToFailure(installedHooks: InstalledHooks, event: unknown, error: unknown): JsonObject {
  const why = messageOf(explainSystemError(error));
  if (!isGate(installedHooks, event))
    return installedHooks.reply(event, { verdict: "pass", notice: `Belay could not record this: ${why}` });
  const reason = `Belay could not check this call, so it is denied. ${why}`;
  return installedHooks.reply(event, { verdict: "deny", reason });
}

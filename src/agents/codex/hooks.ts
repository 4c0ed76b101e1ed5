import { BelayError } from "../../core/errors.ts";
import type { GuardResponse } from "../../core/guard-response.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Exchange } from "../agent.ts";
import { permission, telling } from "../replies.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import { callOf, outcomeOf } from "./calls.ts";
import { denial, halt } from "./replies.ts";
import type { Thread } from "./thread.ts";

const RESERVED = "Codex's own settings keep this for a person.";

export function exchangeOf(payload: JsonObject, thread: Thread, promptRules: boolean): Exchange {
  const exchange = translate(payload, thread, promptRules);
  return {
    ...exchange,
    reply: (response) => (response.verdict === "stop" ? halt(response.reason) : exchange.reply(response)),
  };
}

function translate(payload: JsonObject, thread: Thread, promptRules: boolean): Exchange {
  const event = payload.hook_event_name;
  const advise = (response: GuardResponse): JsonObject =>
    telling(event, response.verdict === "allow" ? response.warning : response.reason);
  switch (event) {
    case "UserPromptSubmit":
      return { observations: [{ type: "start" }], reply: () => ({}) };
    case "SubagentStart":
    case "SubagentStop":
      return { observations: [], reply: () => ({}) };
    case "PreToolUse": {
      const call = callOf(payload, thread.depth);
      thread.begin(call, payload.parent_tool_use_id);
      return {
        // Failed calls are reported with the next hook, because only a hook's reply can carry a warning about them.
        observations: thread.takeFailures(),
        asks: { call, patienceMs: PATIENCE_MS },
        consequences: (response) => (response.verdict === "allow" ? [] : thread.end(call, firstLine(response), false)),
        reply: (response) => (response.verdict === "allow" ? advise(response) : denial(response.reason)),
      };
    }
    case "PermissionRequest": {
      const call = callOf(payload, thread.depth);
      // Codex asks about every forced `rm` of its own accord, and the payload does not say whether a rule asked.
      const { command = "" } = call;
      const settled = !promptRules && /\brm\b/.test(command) && thread.isUnderWay(command);
      const asks = settled ? undefined : { call, patienceMs: PATIENCE_MS, reserved: RESERVED };
      return { observations: [], asks, reply: permission };
    }
    case "PostToolUse": {
      const { output, ok } = outcomeOf(payload, thread.exitCode(payload.tool_use_id));
      const results = thread.end(callOf(payload, thread.depth), output, ok);
      return { observations: [...thread.takeFailures(), ...results], reply: advise };
    }
    default:
      throw new BelayError("bad_input", "Belay did not ask for this hook event.");
  }
}

/** The later lines are warnings, which would make a repeated denial look new to loop detection. */
function firstLine({ reason }: { reason: string }): string {
  return reason.split("\n", 1).join("");
}

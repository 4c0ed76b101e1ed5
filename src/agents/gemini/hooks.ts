import { BelayError } from "../../core/errors.ts";
import type { GuardResponse } from "../../core/guard-response.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Exchange } from "../agent.ts";
import { telling } from "../replies.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import type { CallMatcher } from "./call-matcher.ts";
import { denying, stopping } from "./replies.ts";

/** Translates the hooks of one launch. */
export class HookReader {
  readonly #calls: CallMatcher;
  /** Only the reply to a result or a denial reaches the model, so warnings are kept here until the next such reply. */
  readonly #warnings = new Set<string>();
  /** The CLI's last hook was a request to the model, which Belay allowed. */
  isWaitingForModel = false;

  constructor(calls: CallMatcher) {
    this.#calls = calls;
  }

  exchange(payload: JsonObject): Exchange {
    const event = payload.hook_event_name;
    const reply = (response: GuardResponse): JsonObject => this.#reply(event, response);
    switch (event) {
      case "SessionStart":
        return { observations: [{ type: "start" }], reply };
      case "BeforeModel":
        return { observations: this.#calls.takeUnhooked(), reply };
      case "AfterTool":
        return { observations: [this.#calls.finish(payload)], reply };
      case "BeforeTool": {
        const { call, refused } = this.#calls.ask(payload);
        return {
          observations: [],
          asks: { call, patienceMs: PATIENCE_MS },
          consequences: (response) => (response.verdict === "allow" ? [] : [refused(response.reason)]),
          reply,
        };
      }
      default:
        throw new BelayError("bad_input", "Belay did not ask for this hook event.");
    }
  }

  #reply(event: unknown, response: GuardResponse): JsonObject {
    this.isWaitingForModel = event === "BeforeModel" && response.verdict === "allow";
    if (response.verdict === "stop") return stopping(response.reason);
    if (response.verdict === "deny") return denying([response.reason, ...this.#takeWarnings()].join("\n"));
    if (response.warning) this.#warnings.add(response.warning);
    return event === "AfterTool" ? telling(event, this.#takeWarnings().join("\n")) : {};
  }

  #takeWarnings(): string[] {
    const warnings = [...this.#warnings];
    this.#warnings.clear();
    return warnings;
  }
}

import { BelayError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Verdict } from "../../core/verdict.ts";
import type { Exchange } from "../agent.ts";
import { telling } from "../replies.ts";
import { PATIENCE_MS } from "../timeouts.ts";
import type { Ledger } from "./ledger.ts";
import { denying, stopping } from "./replies.ts";

/** Translates the hooks of one launch. */
export class HookReader {
  readonly #ledger: Ledger;
  /** Only a result or a denial can carry words to the model, so other warnings wait for the next of those. */
  readonly #warnings = new Set<string>();
  /** The last thing that the CLI did was to ask the model, with Belay's leave. */
  modelHasTheFloor = false;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  exchange(payload: JsonObject): Exchange {
    const event = payload.hook_event_name;
    const reply = (verdict: Verdict): JsonObject => this.#reply(event, verdict);
    switch (event) {
      case "SessionStart":
        return { observations: [{ type: "start" }], reply };
      case "BeforeModel":
        return { observations: this.#ledger.takeUnhooked(), reply };
      case "AfterTool":
        return { observations: [this.#ledger.finish(payload)], reply };
      case "BeforeTool": {
        const { call, refused } = this.#ledger.ask(payload);
        return {
          observations: [],
          asks: { call, patienceMs: PATIENCE_MS },
          consequences: (verdict) => (verdict.verdict === "allow" ? [] : [refused(verdict.reason)]),
          reply,
        };
      }
      default:
        throw new BelayError("bad_input", "Belay did not ask for this hook event.");
    }
  }

  #reply(event: unknown, verdict: Verdict): JsonObject {
    this.modelHasTheFloor = event === "BeforeModel" && verdict.verdict === "allow";
    if (verdict.verdict === "stop") return stopping(verdict.reason);
    if (verdict.verdict === "deny") return denying([verdict.reason, ...this.#takeWarnings()].join("\n"));
    if (verdict.warning) this.#warnings.add(verdict.warning);
    return event === "AfterTool" ? telling(event, this.#takeWarnings().join("\n")) : {};
  }

  #takeWarnings(): string[] {
    const warnings = [...this.#warnings];
    this.#warnings.clear();
    return warnings;
  }
}

import { BelayError } from "../core/errors.ts";
import { reportOfThrown } from "../core/failures/thrown.ts";
import { objectOf, withoutUnset } from "../core/json.ts";
import type { Strategy } from "../core/recovery.ts";
import type { RecordedError } from "../supervisor/breakers/record-error.ts";
import type { Backend } from "./backend.ts";
import { count, positive } from "./numbers.ts";
import type { Breaker, BreakerOptions } from "./types.ts";

export function breakerOf(backend: () => Backend, context: string, options: BreakerOptions): Breaker {
  if (typeof context !== "string" || context === "") throw new BelayError("bad_usage", "A breaker needs a name.");
  const chosen = withoutUnset({
    threshold: count("threshold", positive("threshold", options.threshold)),
    windowMs: positive("windowMs", options.windowMs),
    cooldownMs: positive("cooldownMs", options.cooldownMs),
    maxCooldownMs: positive("maxCooldownMs", options.maxCooldownMs),
  });
  return {
    allows: async () => objectOf(await backend().breaker({ verb: "check", context, chosen })).allowed === true,
    succeeded: async () => void (await backend().breaker({ verb: "record-success", context, chosen })),
    async failed(error) {
      const { strategy: decide } = options;
      const { host, breaker } = backend();
      const { text, status, code, retryAfterS } = reportOfThrown(error, host.clock.nowMs());
      const details = JSON.stringify({ status, code, retry_after_s: retryAfterS });
      const strategy: Strategy | undefined = decide && {
        onError: ({ failure, errors }) => decide({ class: failure.class, errors, open: false }),
        onOpen: ({ failure, errors }) => decide({ class: failure.class, errors, open: true }),
      };
      return (
        (await breaker({ verb: "record-error", context, chosen, message: text, details, strategy })) as RecordedError
      ).action;
    },
  };
}

import type { Clock } from "../core/clock.ts";
import { hasCode } from "../core/errors.ts";

/**
 * The effects that one try of a step has begun. The step must wait for them, or its retry or fallback could repeat the
 * action.
 */
export class NestedEffects {
  readonly #pending = new Set<Promise<unknown>>();
  #ended = 0;
  #unknown: unknown;

  add(effect: Promise<unknown>): void {
    const watched = effect
      .catch((error) => {
        if (hasCode(error, "effect_unknown")) this.#unknown = error;
      })
      .finally(() => {
        this.#pending.delete(watched);
        this.#ended++;
      });
    this.#pending.add(watched);
  }

  /**
   * A clock for the step's timeout, which starts again after each effect. An effect has its own timeout, and may wait
   * for a person.
   */
  patient(clock: Clock): Clock {
    const sleep: Clock["sleep"] = async (ms, signal) => {
      for (let seen = -1; !signal?.aborted && (seen < this.#ended || this.#pending.size > 0); ) {
        seen = this.#ended;
        await clock.sleep(ms, signal);
      }
    };
    return { ...clock, sleep };
  }

  /** Waits for them all, and throws if one of them may or may not have happened. */
  async settled(): Promise<void> {
    await Promise.all(this.#pending);
    if (this.#unknown) throw this.#unknown;
  }
}

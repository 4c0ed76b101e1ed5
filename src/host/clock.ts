import { setTimeout } from "node:timers/promises";
import type { Clock } from "../core/clock.ts";

/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  nowMs: () => Date.now(),
  async sleep(ms, signal) {
    for (let leftMs = ms; leftMs > 0 && !signal?.aborted; leftMs -= MAX_TIMER_MS) {
      await setTimeout(Math.min(leftMs, MAX_TIMER_MS), undefined, { signal }).catch(() => {});
    }
  },
};

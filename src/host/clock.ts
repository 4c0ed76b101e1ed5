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

export function localDay(ms: number): { day: string; endsAtMs: number } {
  const date = new Date(ms);
  const [year, month, day] = [date.getFullYear(), date.getMonth(), date.getDate()];
  return {
    day: new Date(Date.UTC(year, month, day)).toISOString().slice(0, 10),
    endsAtMs: new Date(year, month, day + 1).getTime(),
  };
}

export function localTimeZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}

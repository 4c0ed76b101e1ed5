import { setImmediate } from "node:timers/promises";
import { BEAT_MS } from "../../src/core/clock.ts";
import { systemClock } from "../../src/host/clock.ts";

/** The dispatcher's longest rest between two looks at the queue. */
const LONGEST_POLL_MS = 2000;

/**
 * A clock that moves only when it is told to, so that no limit runs out because the machine is busy. A sleep as short
 * as a poll also ends in real time, since the supervisor must notice what a test does while the clock stands still.
 */
export function testClock(startMs) {
  let nowMs = startMs;
  const sleepers = new Set<{ untilMs: number; wake(): void }>();

  async function sleep(ms, signal) {
    if (ms <= 0 || signal?.aborted) return;
    const woken = new AbortController();
    const sleeper = { untilMs: nowMs + ms, wake: () => woken.abort() };
    sleepers.add(sleeper);
    signal?.addEventListener("abort", sleeper.wake);
    await systemClock.sleep(ms <= LONGEST_POLL_MS ? ms : Infinity, woken.signal);
    signal?.removeEventListener("abort", sleeper.wake);
    sleepers.delete(sleeper);
  }

  /** In one jump. A running attempt takes a jump of over five seconds for the machine's sleep, and is not charged. */
  function advance(ms) {
    nowMs += ms;
    for (const { untilMs, wake } of sleepers) if (untilMs <= nowMs) wake();
    return nowMs;
  }

  /** One heartbeat at a time, so that a running attempt lives through all of it. */
  async function pass(ms, signal = undefined) {
    for (let leftMs = ms; leftMs > 0 && !signal?.aborted; leftMs -= BEAT_MS) {
      advance(Math.min(leftMs, BEAT_MS));
      await setImmediate();
    }
  }

  return { nowMs: () => nowMs, sleep, advance, pass };
}

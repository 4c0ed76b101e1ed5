import { setTimeout as sleep } from "node:timers/promises";

/** Waits for a CLI to write something, and gives up after `limitMs`. `afterPause` may read what has come meanwhile. */
export async function waitWhile(
  isBehind: () => boolean,
  limitMs: number,
  pauseMs: number,
  afterPause?: () => void,
): Promise<void> {
  for (let waitedMs = 0; waitedMs < limitMs && isBehind(); waitedMs += pauseMs) {
    await sleep(pauseMs);
    afterPause?.();
  }
}

import { setImmediate } from "node:timers/promises";

const SLICE_MS = 10;

let sliceEndsAtMs = 0;

/**
 * Lets the event loop run if it has not for a while. Small synchronous file calls are several times cheaper than
 * their asynchronous forms, so loops use those and await this in each round.
 */
export async function pace(): Promise<void> {
  if (performance.now() < sliceEndsAtMs) return;
  await setImmediate();
  sliceEndsAtMs = performance.now() + SLICE_MS;
}

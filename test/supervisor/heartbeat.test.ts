import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { LEASE_MS } from "../../src/core/clock.ts";
import { Heartbeat } from "../../src/supervisor/guard/heartbeat.ts";

/** When the attempt is halted, if it is within two minutes, given when the store answers a renewal that is asked at a time. */
async function haltedAt(answeredAt, sleepsMs = 0) {
  let nowMs = 0;
  let waiting = null;
  const gate = {
    halt: null,
    backlog: { add() {} },
    notice() {},
    close: () => Object.assign(gate, { halt: nowMs }),
    pass: () => new Promise((resolve) => (waiting = { resolve, atMs: answeredAt(nowMs) })),
  };
  async function sleep(ms) {
    if (waiting?.atMs <= nowMs) waiting.resolve();
    await setImmediate();
    nowMs += ms + (nowMs === 10_000 ? sleepsMs : 0);
  }
  const heartbeat = new Heartbeat({ nowMs: () => nowMs, sleep }, gate);
  while (gate.halt === null && nowMs < 120_000) await setImmediate();
  heartbeat.stop();
  return gate.halt;
}

const outage = (forMs) => (atMs) => (atMs >= 10_000 && atMs < 10_000 + forMs ? 10_000 + forMs : atMs);

it("halts an attempt that is cut off, with time to stop its agent before the lease ends", async () => {
  const leftMs = 10_000 + LEASE_MS - (await haltedAt(outage(Infinity)));
  expect(leftMs).toBeGreaterThan(4000);
  expect(leftMs).toBeLessThan(6000);
});

it("lets it run through a shorter outage, and through a machine's sleep", async () => {
  expect(await haltedAt(outage(24_000))).toBeNull();
  expect(await haltedAt((atMs) => atMs, 60_000)).toBeNull();
});

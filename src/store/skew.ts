import type { Clock } from "../core/clock.ts";

const FRESH_MS = 1000;

/** Follows how far the database's clock is ahead of this process's. */
export class Skew {
  readonly #clock: Clock;
  #askedMs = Number.NEGATIVE_INFINITY;
  ms = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The time was read somewhere between asking and hearing, so a slow answer widens the range and moves nothing. */
  async refresh(readDatabaseMs: () => Promise<number>): Promise<void> {
    const askedMs = this.#clock.nowMs();
    if (Math.abs(askedMs - this.#askedMs) < FRESH_MS) return;
    const databaseMs = await readDatabaseMs();
    this.#askedMs = askedMs;
    this.ms = Math.min(Math.max(this.ms, databaseMs - this.#clock.nowMs()), databaseMs - askedMs);
  }
}

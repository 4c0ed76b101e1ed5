import type { Clock } from "../core/clock.ts";

/** Follows how far the database's clock is ahead of this process's, from queries that also read the time. */
export class Skew {
  readonly #clock: Clock;
  ms = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The time was read somewhere between asking and hearing, so a slow answer widens the range and moves nothing. */
  async measure(readDatabaseMs: () => Promise<number>): Promise<void> {
    const askedMs = this.#clock.nowMs();
    const databaseMs = await readDatabaseMs();
    this.ms = Math.min(Math.max(this.ms, databaseMs - this.#clock.nowMs()), databaseMs - askedMs);
  }
}

import type { Clock } from "../../src/core/clock.ts";
import type { Supervisor } from "../../src/core/job.ts";
import type { Random } from "./random.ts";
import type { Timeline } from "./timeline.ts";

/** Short timers take up to this long, as on a busy machine, since polls that find nothing are most of a run's cost. */
const LATE_MS = 4400;

/** A simulated process. All that it hears of the outside passes `turn`, where it can be held up, or held for good. */
export class Process {
  readonly name: string;
  readonly identity: Supervisor;
  readonly clock: Clock;
  readonly ended: Promise<void>;
  readonly #timeline: Timeline;
  readonly #random: Random;
  #end: () => void = () => {};
  isAlive = true;
  wasKilled = false;
  /** Until then its timers keep time well enough to meet a lease's end. */
  punctualUntilMs = 0;
  pausedUntilMs = 0;

  constructor(timeline: Timeline, random: Random, name: string, identity: Supervisor) {
    this.#timeline = timeline;
    this.#random = random;
    this.name = name;
    this.identity = identity;
    this.clock = { nowMs: () => timeline.nowMs, sleep: (ms, signal) => this.#sleep(ms, signal) };
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
  }

  get host(): string {
    return this.identity.host;
  }

  kill(): void {
    this.isAlive = false;
    this.#end();
  }

  /** By default it takes as long as a message does, which is what orders the processes. */
  turn(ms = this.#random.int(0, this.#random.chance(5) ? 150 : 10)): Promise<void> {
    return new Promise((resolve) => this.#timeline.after(ms, () => this.#run(resolve)));
  }

  #run(next: () => void): void {
    const leftMs = this.pausedUntilMs - this.#timeline.nowMs;
    if (!this.isAlive) return;
    if (leftMs <= 0) next();
    else this.#timeline.after(leftMs + this.#random.int(0, 20), () => this.#run(next));
  }

  #sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel();
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const isPunctual = this.#timeline.nowMs < this.punctualUntilMs;
      const leastMs = isPunctual ? this.#random.int(800, 1200) : this.#random.int(LATE_MS / 2, LATE_MS);
      const cancel = this.#timeline.after(Math.max(ms, leastMs), () => this.#run(wake));
      signal?.addEventListener("abort", wake);
    });
  }
}

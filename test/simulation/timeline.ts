const START_MS = Date.parse("2026-01-05T08:00:00Z");

interface Timer {
  atMs: number;
  fire: (() => void) | null;
}

/** Virtual time. It moves on only when everything waits for it, and so runs one thing at a time. */
export class Timeline {
  nowMs = START_MS;
  /** The next is the last. */
  readonly #timers: Timer[] = [];

  get elapsedMs(): number {
    return this.nowMs - START_MS;
  }

  /** Gives a function that cancels it. */
  after(ms: number, fire: () => void): () => void {
    const timer: Timer = { atMs: this.nowMs + Math.max(0, ms), fire };
    this.#timers.splice(this.#timers.findLastIndex(({ atMs }) => atMs > timer.atMs) + 1, 0, timer);
    return () => {
      timer.fire = null;
    };
  }

  wait(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Whether `isOver` came true within that time. */
  async runUntil(isOver: () => boolean, withinMs: number): Promise<boolean> {
    const limitMs = this.nowMs + withinMs;
    for (;;) {
      // Bundled, the supervisor waits for nothing but promises, and all that are ready run before the next tick.
      await new Promise((resolve) => process.nextTick(resolve));
      if (isOver()) return true;
      const next = this.#timers.at(-1);
      if (!next || next.atMs > limitMs) break;
      this.#timers.pop();
      this.nowMs = next.atMs;
      next.fire?.();
    }
    this.nowMs = limitMs;
    return false;
  }
}

/** Within one instant, runs end first, then people act, and then jobs ask to start. */
export const PHASE = { end: 0, reset: 1, ask: 2 } as const;

interface ScheduledEvent {
  atMs: number;
  phase: (typeof PHASE)[keyof typeof PHASE];
  /** Lower is older. */
  age: number;
  act(): void;
}

/** What is yet to happen, in a binary heap. */
export class EventQueue {
  readonly #heap: ScheduledEvent[] = [];

  add(item: ScheduledEvent): void {
    let index = this.#heap.length;
    for (; index > 0; index = (index - 1) >> 1) {
      const parent = this.#heap[(index - 1) >> 1];
      if (!parent || !precedes(item, parent)) break;
      this.#heap[index] = parent;
    }
    this.#heap[index] = item;
  }

  /** Removes and returns the first event, if it is due by `byMs`. */
  takeDue(byMs: number): ScheduledEvent | undefined {
    const heap = this.#heap;
    const [first] = heap;
    if (!first || first.atMs > byMs) return undefined;
    const last = heap.pop();
    if (!last || last === first) return first;
    let index = 0;
    for (;;) {
      const [left, right] = [heap[2 * index + 1], heap[2 * index + 2]];
      const child = left && right && precedes(right, left) ? right : left;
      if (!child || !precedes(child, last)) break;
      heap[index] = child;
      index = 2 * index + (child === left ? 1 : 2);
    }
    heap[index] = last;
    return first;
  }
}

function precedes(a: ScheduledEvent, b: ScheduledEvent): boolean {
  return (a.atMs - b.atMs || a.phase - b.phase || a.age - b.age) < 0;
}

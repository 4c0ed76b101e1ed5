import type { Hold } from "../../core/admission.ts";
import { type EventQueue, PHASE } from "./event-queue.ts";
import type { SimulatedJob } from "./simulated-job.ts";

/** The held jobs. Each asks again only when its hold ends or a breaker in its way changes, so no queue is scanned. */
export class WaitingRoom {
  readonly #events: EventQueue;
  readonly #ask: (simulated: SimulatedJob) => void;
  /** Each job's latest hold. An event that was scheduled for an earlier hold is ignored. */
  readonly #holds = new Map<SimulatedJob, Hold>();
  readonly #behind = new Map<string, Set<SimulatedJob>>();

  constructor(events: EventQueue, ask: (simulated: SimulatedJob) => void) {
    this.#events = events;
    this.#ask = ask;
  }

  /** `latestMs` is a time at which to look again whatever the hold says. */
  add(simulated: SimulatedJob, hold: Hold, nowMs: number, latestMs = Infinity): void {
    const { blocks = [], untilMs } = hold;
    this.#holds.set(simulated, hold);
    for (const { context } of blocks)
      if (context) this.#behind.set(context, (this.#behind.get(context) ?? new Set()).add(simulated));
    // While a probe outlasts its lease, `untilMs` is always now. Asking again at once would loop, so use the blocks'
    // later times.
    const ends = untilMs === nowMs ? blocks.map((block) => block.untilMs) : [untilMs];
    const atMs = Math.min(latestMs, ...ends.map((ms) => (ms && ms > nowMs ? ms : Infinity)));
    if (atMs < Infinity) this.#scheduleAsk(simulated, hold, atMs);
  }

  release(context: string, nowMs: number): void {
    for (const simulated of this.#behind.get(context) ?? []) {
      const hold = this.#holds.get(simulated);
      if (hold) this.#scheduleAsk(simulated, hold, nowMs);
    }
  }

  left(): Iterable<SimulatedJob> {
    return this.#holds.keys();
  }

  #scheduleAsk(simulated: SimulatedJob, hold: Hold, atMs: number): void {
    const act = (): void => {
      if (this.#holds.get(simulated) !== hold) return;
      this.#holds.delete(simulated);
      for (const { context } of hold.blocks ?? []) this.#behind.get(context ?? "")?.delete(simulated);
      this.#ask(simulated);
    };
    this.#events.add({ atMs, phase: PHASE.ask, age: simulated.age, act });
  }
}

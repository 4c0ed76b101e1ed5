import type { Hold } from "../../core/admission.ts";
import { type Agenda, PHASE } from "./event-queue.ts";
import type { Passage } from "./simulated-job.ts";

/** Held jobs. Each is asked again only when its time comes or a breaker in its way gives in, so no queue is scanned. */
export class WaitingRoom {
  readonly #agenda: Agenda;
  readonly #ask: (passage: Passage) => void;
  /** Each job's latest hold. An appointment made for an earlier one is void. */
  readonly #holds = new Map<Passage, Hold>();
  readonly #behind = new Map<string, Set<Passage>>();

  constructor(agenda: Agenda, ask: (passage: Passage) => void) {
    this.#agenda = agenda;
    this.#ask = ask;
  }

  /** `latestMs` is a time at which to look again whatever the hold says. */
  add(passage: Passage, hold: Hold, nowMs: number, latestMs = Infinity): void {
    const { blocks = [], untilMs } = hold;
    this.#holds.set(passage, hold);
    for (const { context } of blocks)
      if (context) this.#behind.set(context, (this.#behind.get(context) ?? new Set()).add(passage));
    // Behind a probe that outlasts its lease the hold ends now, over and over, until that probe does.
    const ends = untilMs === nowMs ? blocks.map((block) => block.untilMs) : [untilMs];
    const atMs = Math.min(latestMs, ...ends.map((ms) => (ms && ms > nowMs ? ms : Infinity)));
    if (atMs < Infinity) this.#call(passage, hold, atMs);
  }

  release(context: string, nowMs: number): void {
    for (const passage of this.#behind.get(context) ?? []) {
      const hold = this.#holds.get(passage);
      if (hold) this.#call(passage, hold, nowMs);
    }
  }

  left(): Iterable<Passage> {
    return this.#holds.keys();
  }

  #call(passage: Passage, hold: Hold, atMs: number): void {
    const act = (): void => {
      if (this.#holds.get(passage) !== hold) return;
      this.#holds.delete(passage);
      for (const { context } of hold.blocks ?? []) this.#behind.get(context ?? "")?.delete(passage);
      this.#ask(passage);
    };
    this.#agenda.add({ atMs, phase: PHASE.ask, age: passage.age, act });
  }
}

import { BEAT_MS, type Clock, LEASE_MS } from "../../core/clock.ts";
import { formatDuration } from "../../core/text.ts";
import type { AttemptWriter } from "./writer.ts";

/** A longer gap between beats means that the machine slept. Not every platform has a clock that stops meanwhile. */
const SLEEP_GAP_MS = 5000;

/**
 * How long an attempt may go on without renewing its lease. Stopping an agent can take 4 s, and must be over before
 * another host may take the job.
 */
const CUT_OFF_MS = LEASE_MS - 5000;

/** Renews an attempt's lease from its start to its end, and charges running time to the job. */
export class Heartbeat {
  readonly #clock: Clock;
  readonly #writer: AttemptWriter;
  readonly #stopped = new AbortController();
  #lastMs: number;
  #pauses = 0;
  /** Leaves out the time that the machine slept, so that after waking the attempt gets a chance to renew its lease. */
  #awakeMs = 0;
  /** The running time of this attempt. */
  ranMs = 0;
  onBeat: () => void = () => {};

  constructor(clock: Clock, writer: AttemptWriter) {
    this.#clock = clock;
    this.#writer = writer;
    this.#lastMs = clock.nowMs();
    this.#beat().catch((fault) => writer.fail(fault));
  }

  get stopped(): AbortSignal {
    return this.#stopped.signal;
  }

  /** Runs `work` without charging its time to the job. */
  async uncharged<T>(work: () => Promise<T>): Promise<T> {
    this.#charge();
    this.#pauses++;
    try {
      return await work();
    } finally {
      this.#charge();
      this.#pauses--;
    }
  }

  /** Adds the time since the last beat to the writer's backlog, without committing it. */
  stop(): void {
    if (!this.#stopped.signal.aborted) this.#charge();
    this.#stopped.abort();
  }

  async #beat(): Promise<void> {
    let committing = false;
    let renewedMs = 0;
    for (;;) {
      await this.#clock.sleep(BEAT_MS, this.#stopped.signal);
      if (this.#stopped.signal.aborted) return;
      this.#charge();
      this.onBeat();
      if (this.#awakeMs - renewedMs > CUT_OFF_MS) this.#giveUp();
      if (committing) continue;
      // Not awaited, so that time is still counted while the store is unreachable.
      committing = true;
      const askedMs = this.#awakeMs;
      void this.#writer.pass([]).then(() => {
        renewedMs = askedMs;
        committing = false;
      });
    }
  }

  #giveUp(): void {
    if (this.#writer.halt) return;
    this.#writer.notice(`The store was out of reach for ${formatDuration(CUT_OFF_MS)}, so the agent was stopped.`);
    this.#writer.close({ type: "lost" });
  }

  #charge(): void {
    const gapMs = this.#clock.nowMs() - this.#lastMs;
    this.#lastMs += gapMs;
    const elapsedMs = gapMs < 0 || gapMs > SLEEP_GAP_MS ? BEAT_MS : gapMs;
    this.#awakeMs += elapsedMs;
    if (this.#pauses > 0 || elapsedMs === 0) return;
    this.ranMs += elapsedMs;
    this.#writer.backlog.add([{ type: "tick", elapsedMs }]);
  }
}

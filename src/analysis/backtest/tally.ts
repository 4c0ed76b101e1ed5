const NOTHING = {
  jobs: 0,
  failures: 0,
  successes: 0,
  failures_avoided: 0,
  failures_moved: 0,
  successes_blocked: 0,
  successes_moved: 0,
  unknowns: 0,
  trips: 0,
  shut_s: 0,
  reroutes: 0,
  drops: 0,
  holds: 0,
  still_held: 0,
  longest_hold_s: 0,
  refusals: 0,
  observed: 0,
};

/** Its fields are promised to scripts, and described in docs/reference/backtest.md. */
export type LaneResult = { lane: string } & typeof NOTHING;

/** What one policy did, by lane. */
export class Tally {
  readonly #lanes = new Map<string, LaneResult>();
  readonly #spans = new Map<string, [fromMs: number, toMs: number][]>();

  of(lane: string): LaneResult {
    let result = this.#lanes.get(lane);
    if (!result) {
      result = { lane, ...NOTHING };
      this.#lanes.set(lane, result);
    }
    return result;
  }

  excluded(lane: string, fromMs: number, toMs: number): void {
    const spans = this.#spans.get(lane) ?? [];
    this.#spans.set(lane, spans);
    if (toMs > fromMs) spans.push([fromMs, toMs]);
  }

  lanes(): string[] {
    return [...this.#lanes.keys()];
  }

  resultOf(lane: string): LaneResult {
    // Several of a lane's breakers may be open at once, and that time counts once.
    let pausedMs = 0;
    let coveredMs = -Infinity;
    for (const [fromMs, toMs] of this.#spans.get(lane)?.toSorted(([a], [b]) => a - b) ?? []) {
      pausedMs += Math.max(0, toMs - Math.max(fromMs, coveredMs));
      coveredMs = Math.max(coveredMs, toMs);
    }
    return { ...this.of(lane), shut_s: Math.round(pausedMs / 1000) };
  }
}

import { CLOSED, viewBreaker } from "../../core/breaker.ts";
import type { Job } from "../../core/job.ts";
import { applyOutcome, contextsAffected } from "../../core/lanes/apply-outcome.ts";
import { contextsOf, type LaneBreaker, relevantUntil } from "../../core/lanes/breakers.ts";
import type { LaneOutcome } from "../../core/lanes/routing.ts";
import { memoize } from "../../core/memoize.ts";
import type { Lane } from "../../core/policy.ts";
import { remember } from "./remember.ts";
import type { Tally } from "./tally.ts";

/**
 * The lanes' breakers, in memory. The real store gives `admit` and `applyOutcome` every breaker that is not closed.
 * This class looks up only those that can concern a job, so that a job's cost does not grow with their number.
 */
export class SimulatedBreakers {
  readonly #tally: Tally;
  readonly #onRelease: (context: string) => void;
  readonly #breakers = new Map<string, LaneBreaker>();
  /** The breakers that are not closed, with the time of their last change. */
  readonly #trippedAtMs = new Map<string, number>();
  readonly #signaturesOfFamily = new Map<string, Set<string>>();
  readonly #succeededAtMs = new Map<string, number>();
  readonly #contexts = memoize((_: Lane) => new Map<string, string[]>());

  /** `onRelease` is called for a breaker that may now let jobs pass sooner than expected. */
  constructor(tally: Tally, onRelease: (context: string) => void) {
    this.#tally = tally;
    this.#onRelease = onRelease;
  }

  trippedFor({ policy, family }: Job, nowMs: number): LaneBreaker[] {
    if (this.#trippedAtMs.size === 0) return [];
    const found: LaneBreaker[] = [];
    const look = (context: string): boolean => {
      const each = this.#breakers.get(context);
      const isTripped = each !== undefined && canTurnJobsAway(each, nowMs);
      if (isTripped && !found.includes(each)) found.push(each);
      return isTripped;
    };
    if (policy.lane !== policy.route[0]) this.#contextsOf(policy.lane, family).forEach(look);
    for (const lane of policy.route) this.#contextsOf(lane, family).forEach(look);
    const signatures = this.#signaturesOfFamily.get(family);
    for (const context of signatures ?? []) if (!look(context)) signatures?.delete(context);
    return found;
  }

  /**
   * Counts a job's outcome. `probes` are the breakers that the job is probing. Returns the breakers that have now
   * counted it.
   */
  recordOutcome(
    { id, family, policy, routing }: Job,
    probes: readonly string[],
    laneOutcome: LaneOutcome,
    nowMs: number,
  ): readonly string[] {
    const succeededAtMs = this.#succeededAtMs.get(family) ?? null;
    if (laneOutcome.type === "success") this.#succeededAtMs.set(family, nowMs);
    const source = { id, family, lane: policy.lane, counted: routing.counted, succeededAtMs };
    const affected =
      "text" in laneOutcome ? contextsAffected(source, laneOutcome) : this.#contextsOf(policy.lane, family);
    const known: LaneBreaker[] = [];
    for (const context of affected.concat(probes)) {
      const each = this.#breakers.get(context);
      if (each && !known.includes(each)) known.push(each);
    }
    // A healthy job on a healthy lane, as most are, has no breaker to tell.
    if (known.length === 0 && !("text" in laneOutcome)) return routing.counted;
    const { changed, counted } = applyOutcome(known, source, laneOutcome, nowMs);
    for (const each of changed) this.save(each, nowMs);
    // A breaker with no failures is dropped, which saves the next healthy job a call of `applyOutcome`.
    for (const { context } of known) if (this.#isAtRest(context, nowMs)) this.#breakers.delete(context);
    return counted;
  }

  save(after: LaneBreaker, nowMs: number): void {
    const { context, kind, lane, breaker, marks } = after;
    const before = this.#breakers.get(context);
    const wasTripped = before !== undefined && canTurnJobsAway(before, nowMs);
    this.#countPausedTime(context, nowMs);
    this.#breakers.set(context, after);
    if (breaker.state === "closed") this.#trippedAtMs.delete(context);
    else {
      this.#trippedAtMs.set(context, nowMs);
      if (!wasTripped) this.#tally.of(lane).trips++;
      for (const { family } of kind === "signature" ? marks : [])
        this.#signaturesOfFamily.set(family, (this.#signaturesOfFamily.get(family) ?? new Set()).add(context));
    }
    if (wasTripped && breaker.state !== "half_open" && breaker.state !== before.breaker.state) this.#onRelease(context);
  }

  reset(context: string, nowMs: number): void {
    const each = this.#breakers.get(context);
    if (each) this.save({ ...each, breaker: CLOSED, marks: [] }, nowMs);
  }

  /** At the end of the simulation, adds the paused time of the breakers that are still open. */
  stop(nowMs: number): void {
    for (const context of this.#trippedAtMs.keys()) this.#countPausedTime(context, nowMs);
  }

  /** Cached, because building and hashing the names again would be most of a healthy job's cost. */
  #contextsOf(lane: Lane, family: string): string[] {
    const known = this.#contexts(lane);
    return known.get(family) ?? remember(known, family, Object.values(contextsOf(lane, family)));
  }

  #isAtRest(context: string, nowMs: number): boolean {
    const each = this.#breakers.get(context);
    return each?.marks.length === 0 && viewBreaker(each.breaker, each.settings, nowMs).errors === 0;
  }

  /**
   * Adds to a lane's paused time. A lane is paused during the cooldown and while a probe runs, but not while it waits
   * for a probe.
   */
  #countPausedTime(context: string, nowMs: number): void {
    const sinceMs = this.#trippedAtMs.get(context);
    const each = this.#breakers.get(context);
    if (sinceMs === undefined || !each || ("mode" in each.settings && each.settings.mode === "observe")) return;
    const { lane, breaker } = each;
    this.#tally.excluded(lane, sinceMs, breaker.state === "open" ? Math.min(breaker.untilMs, nowMs) : nowMs);
  }
}

function canTurnJobsAway(breaker: LaneBreaker, nowMs: number): boolean {
  return (relevantUntil(breaker) ?? -Infinity) >= nowMs;
}

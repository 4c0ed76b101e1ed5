import { type Job, NO_LINKS } from "../../core/job.ts";
import { NO_ROUTING } from "../../core/lanes/routing.ts";
import type { Policy } from "../../core/policy.ts";
import { hasFailed, hasSucceeded, type RecordedJob, type StartRequest } from "./past.ts";
import type { LaneResult } from "./tally.ts";

type Tallied = "holds" | "drops" | "reroutes" | "refusals" | "observed" | "unknowns" | "still_held";

/** One job's way through a simulation, and what it adds to its lane's figures. */
export class SimulatedJob {
  readonly recorded: RecordedJob;
  readonly age: number;
  /** It stays `queued` throughout, so that `admit` never takes it for the holder of a slot or a workspace. */
  job: Job;
  step: StartRequest;
  /** The contexts of the breakers that it is probing. */
  probes: readonly string[] = [];
  readonly #result: LaneResult;
  #index = 0;
  #marks: readonly Tallied[] = [];
  #heldAtMs: number | null = null;
  #charged = false;

  constructor(recorded: RecordedJob, policy: Policy, age: number, result: LaneResult) {
    const { id, title, family, own, starts } = recorded;
    this.recorded = recorded;
    this.age = age;
    this.#result = result;
    [this.step] = starts;
    const { why, askedAtMs } = this.step;
    this.job = {
      id,
      title,
      family,
      policy,
      status: { state: "queued", why },
      routing: NO_ROUTING,
      project: "",
      prompt: "",
      workspace: "",
      answer: null,
      changes: null,
      createdAtMs: askedAtMs,
      updatedAtMs: askedAtMs,
      // Spelled out, since a spread here is several times slower.
      key: null,
      after: [],
      worktree: null,
      session: null,
      foregroundProcess: null,
      schedule: own?.schedule ?? null,
      host: "",
      ancestors: own?.ancestors ?? NO_LINKS.ancestors,
    };
    result.jobs++;
    if (starts.some(({ run }) => hasFailed(run))) result.failures++;
    if (starts.some(({ run }) => hasSucceeded(run))) result.successes++;
  }

  get next(): StartRequest | undefined {
    return this.recorded.starts[this.#index + 1];
  }

  moveOn(request: StartRequest): void {
    const { policy, routing } = this.job;
    const lane = policy.otherLanes.find(({ name }) => name === request.resumed?.lane) ?? policy.lane;
    this.#index++;
    this.step = request;
    this.job.status = { state: "queued", why: request.why };
    if (request.resumed) this.job = { ...this.job, policy: { ...policy, lane }, routing: { ...routing, excluded: {} } };
  }

  /** What the job really spent. Later calls return undefined, so that it is charged only once. */
  takeSpend(): { tokens: number; cost: number } | undefined {
    const spent = this.#charged ? undefined : this.recorded.own?.spent;
    this.#charged = true;
    return spent;
  }

  /** A job counts once under each heading, however often it gets there. */
  mark(mark: Tallied): void {
    if (this.#marks.includes(mark)) return;
    this.#marks = [...this.#marks, mark];
    this.#result[mark]++;
  }

  hold(nowMs: number): void {
    this.mark("holds");
    this.#heldAtMs ??= nowMs;
  }

  endHold(nowMs: number): void {
    const heldS = Math.round((nowMs - (this.#heldAtMs ?? nowMs)) / 1000);
    this.#result.longest_hold_s = Math.max(this.#result.longest_hold_s, heldS);
    this.#heldAtMs = null;
  }

  /**
   * Tallies the failures and successes that the job really had from here on, which this policy would have prevented.
   * `launch` is where and when the policy launched it instead, if it did.
   */
  tallyPrevented(launch: { lane: string; atMs: number } | null): void {
    const runs = this.recorded.starts.slice(this.#index).map(({ run }) => run);
    const success = runs.find(hasSucceeded);
    if (hasFailed(runs.find((run) => hasFailed(run) || hasSucceeded(run)))) {
      this.#result.failures_avoided++;
      if (launch) this.#result.failures_moved++;
    }
    // No success is lost if the job was sent straight to the fallback on which it really succeeded.
    if (!success || (launch?.lane === success.lane && launch.atMs <= success.startMs)) return;
    this.#result.successes_blocked++;
    if (launch) this.#result.successes_moved++;
  }
}

import { setMaxListeners } from "node:events";
import type { Hold } from "../../core/admission.ts";
import { hasCode, messageOf } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import type { BegunAttempt } from "../jobs/begin.ts";
import { cancelJob } from "../jobs/cancel.ts";
import type { Runtime } from "../runtime.ts";
import { candidates, type DispatchScope } from "./candidates.ts";
import { JobClaimer } from "./claimer.ts";
import type { RunControls } from "./controls.ts";
import { runAttempts } from "./run-attempt.ts";
import { Upkeep } from "./upkeep.ts";

const POLL_MS = 200;
const MAX_REST_MS = 2000;
const IDLE_REST_MS = 3000;
/** However long the queue, looking through it takes no more than this share of the time. */
const SCAN_SHARE = 0.2;

/** Starts queued jobs as they are admitted, and runs them side by side. Both a worker and `belay run` use it. */
export class Dispatcher {
  readonly #rt: Runtime;
  readonly #scope: DispatchScope;
  readonly #controls: RunControls;
  readonly #upkeep: Upkeep;
  readonly #claimer: JobClaimer;
  readonly #running = new Set<string>();
  /** Aborted by the first fault of a foreground command, which stops its other agents. */
  readonly #failure = new AbortController();
  #sawHeld = false;
  #ends = 0;
  #isIdle = false;
  #wake = new AbortController();
  #cancelling: Promise<unknown> | null = null;

  constructor(rt: Runtime, scope: DispatchScope, controls: RunControls) {
    const interrupt = AbortSignal.any([this.#failure.signal, ...(controls.interrupt ? [controls.interrupt] : [])]);
    const leaving = AbortSignal.any([interrupt, ...(controls.leaving ? [controls.leaving] : [])]);
    // Each attempt listens to these.
    setMaxListeners(0, interrupt, controls.signal);
    const { fleetMember } = scope;
    this.#rt = fleetMember ? { ...rt, fleetView: () => fleetMember.fleetView } : rt;
    this.#scope = scope;
    this.#controls = { ...controls, interrupt, leaving };
    this.#upkeep = new Upkeep(this.#rt, scope, controls.watcher);
    this.#claimer = new JobClaimer(this.#rt, controls.watcher, fleetMember);
  }

  /** `leftHeld` is whether a job that a breaker or a daily cap holds was still queued at the end. */
  async run(): Promise<{ leftHeld: boolean }> {
    const { clock } = this.#rt;
    for (const signal of [this.#controls.leaving, this.#controls.interrupt])
      signal?.addEventListener("abort", () => this.#onLeaving());
    try {
      for (;;) {
        this.#wake = new AbortController();
        const startMs = clock.nowMs();
        const wasBusy = this.#running.size > 0;
        const pending = await this.#pass().catch((fault) => this.#fail(fault));
        const isBusy = wasBusy || this.#running.size > 0;
        if (!isBusy && (this.#controls.leaving?.aborted || (this.#scope.once && !pending))) break;
        await this.#upkeep.keepAwake(isBusy || pending);
        // A worker in a fleet gets wake-ups, so it polls slowly, and only for changes that send none, such as a
        // breaker's reset.
        const isWoken = this.#scope.fleetMember && !this.#scope.once && !this.#controls.leaving?.aborted;
        const restMs = isWoken ? MAX_REST_MS : Math.max(POLL_MS, (clock.nowMs() - startMs) / SCAN_SHARE);
        this.#isIdle = this.#scope.isOneOfMany === true && !isBusy && !pending;
        if (this.#running.size > 0 || !wasBusy)
          await clock.sleep(this.#isIdle ? IDLE_REST_MS : Math.min(restMs, MAX_REST_MS), this.#wake.signal);
      }
      await this.#cancelling;
    } finally {
      await Promise.all([this.#upkeep.close(), this.#scope.fleetMember?.close()]);
    }
    this.#failure.signal.throwIfAborted();
    return { leftHeld: this.#sawHeld };
  }

  get isBusy(): boolean {
    return this.#running.size > 0;
  }

  /** One that has work keeps its own pace. */
  wake(): void {
    if (this.#isIdle) this.#wake.abort();
  }

  /** One pass over the queue. Returns whether any job is left that may still start. */
  async #pass(): Promise<boolean> {
    const { signal, leaving, interrupt, watcher } = this.#controls;
    const { project, tree, fleetMember } = this.#scope;
    if (interrupt?.aborted) return false;
    if (signal.aborted && tree) {
      const by = { ...this.#rt, actor: String(signal.reason) };
      this.#cancelling ??= cancelJob(by, { project, id: tree }, watcher).catch((fault) => this.#fail(fault));
      return false;
    }
    if (leaving?.aborted) void fleetMember?.close();
    else await fleetMember?.refresh(this.#listens() ? () => this.#wake.abort() : null);
    await this.#upkeep.tick((id) => this.#running.has(id), !leaving?.aborted);
    return this.#startAll();
  }

  /** Listening for a fleet's wake-ups takes connections, which many idle projects must not each keep. */
  #listens(): boolean {
    return !this.#scope.isOneOfMany || this.isBusy;
  }

  async #startAll(): Promise<boolean> {
    const { leaving } = this.#controls;
    const wanted = ({ id, ancestors }: Job): boolean =>
      !this.#running.has(id) && (!leaving?.aborted || ancestors.some((each) => this.#running.has(each)));
    const ends = this.#ends;
    const startMs = this.#rt.clock.nowMs();
    const held = new Set<string>();
    const stuck = new Set<string>();
    let pending = false;
    this.#sawHeld = false;
    for await (const { job, hold, isExpected } of candidates(this.#rt, this.#scope, wanted)) {
      // Start over if a job has ended, which may let an older job start, or if the process was told to leave meanwhile.
      if ((held.size > 0 && this.#ends !== ends) || !wanted(job)) return true;
      const result = await this.#claimer.start(job, hold);
      if (result?.type === "begun") this.#run(result);
      else if (isExpected) return this.#lookAgain();
      else if (result) held.add(job.id);
      // Starting a long queue of jobs must not delay the upkeep.
      if (result?.type === "begun" && this.#rt.clock.nowMs() - startMs > MAX_REST_MS) return true;
      pending ||= result?.type !== "hold" || !this.#isStuck(job, result, stuck);
    }
    this.#claimer.keepOnly(held);
    return pending;
  }

  /** A worker with no job to finish need not wait for an unreachable store before it exits. */
  #onLeaving(): void {
    const hasNoJob = !this.isBusy && !this.#scope.isOneOfMany;
    if (this.#scope.tree === null && (hasNoJob || this.#controls.interrupt?.aborted)) this.#rt.store.hurry();
    this.#wake.abort();
  }

  #lookAgain(): true {
    this.#wake.abort();
    return true;
  }

  /**
   * Whether the dispatcher should not wait for this held job. `stuck` collects such jobs, as a job that follows one is
   * stuck too.
   */
  #isStuck({ id, after }: Job, { on, blocks, forKeys }: Hold, stuck: Set<string>): boolean {
    this.#sawHeld ||= on === "lane" || blocks !== undefined;
    const needsPerson = on === "person" || (forKeys && this.#scope.tree === null && this.#running.size === 0);
    const isForOthers = on === "host" && this.#scope.tree === null;
    if (
      needsPerson ||
      isForOthers ||
      (on === "lane" && this.#controls.noWait) ||
      after.some((each) => stuck.has(each.id))
    )
      stuck.add(id);
    return stuck.has(id);
  }

  #run(begun: BegunAttempt): void {
    const { id } = begun.job;
    this.#running.add(id);
    this.#wake.abort();
    void runAttempts(this.#rt, begun, this.#controls)
      .catch((fault) => this.#fail(fault, id))
      .then(() => {
        this.#running.delete(id);
        this.#ends++;
        this.#wake.abort();
      });
  }

  /**
   * A worker reports a fault of a job or an outage of the store, and goes on: an attempt that is left open is reclaimed
   * later. Any other fault stops the dispatcher, and so does any fault in a foreground command.
   */
  #fail(fault: unknown, job?: string): true {
    const passes = job !== undefined || hasCode(fault, "store_unavailable");
    // A worker that is leaving gives up on the store early, which is not worth reporting.
    const isLeaving = this.#scope.tree === null && this.#controls.leaving?.aborted && this.#running.size === 0;
    if (passes && job === undefined && isLeaving) return true;
    if (this.#scope.tree === null && passes)
      this.#controls.watcher.trouble(`${job ? `Job ${job}: ` : ""}${messageOf(fault)}`);
    else this.#failure.abort(fault);
    return true;
  }
}

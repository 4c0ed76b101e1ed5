import type { Observation } from "../../agents/exchange.ts";
import { deniedResult } from "../../core/calls.ts";
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import { reportOfThrown } from "../../core/failures/thrown.ts";
import type { GuardResponse } from "../../core/guard-response.ts";
import { type Ending, failedWith, launchFailure } from "../../core/job.ts";
import { isTooDeep } from "../../core/json-depth.ts";
import { oneLine } from "../../core/text.ts";
import { effectsOfJob } from "../effects/in-job.ts";
import type { EffectPort } from "../effects/port.ts";
import type { CallGuard } from "../guard/call-guard.ts";
import type { AttemptContext } from "../guard/context.ts";
import { type AgentResult, announceLaunch, EXIT_GRACE_MS, endingOf, guardOfJob, type Runner } from "./runner.ts";

/** The code of a program that uses the library. It is given the attempt, and runs its own loop under it. */
export type Loop = (context: AttemptContext) => Promise<AgentResult>;

export function libraryRunner(context: AttemptContext, loop: Loop | undefined): Runner {
  return {
    async run() {
      if (loop) return loop(context);
      return { ending: launchFailure("Only the program that started this job can run its loop."), answer: null };
    },
    // A loop's calls reach the guard directly.
    answerHook: () => Promise.reject(new BelayError("refused", "No agent is running.")),
  };
}

/**
 * One attempt of a loop that runs in this process. Its calls and usage go through `CallGuard`, as an agent's hooks do.
 */
export class LoopAttempt {
  readonly context: AttemptContext;
  readonly effects: EffectPort;
  readonly #guard: CallGuard;
  readonly #over = new AbortController();
  readonly #warnings: string[] = [];

  constructor(context: AttemptContext) {
    this.context = context;
    this.effects = effectsOfJob(context);
    this.#guard = guardOfJob(context);
  }

  get signal(): AbortSignal {
    return this.#over.signal;
  }

  /** `work` gives the answer, or throws. */
  async run(work: () => Promise<string | null>): Promise<AgentResult> {
    const { rt, writer, heartbeat } = this.context;
    const ended = new AbortController();
    let outcome: AgentResult = { ending: { type: "lost" }, answer: null };
    announceLaunch(this.context, null);
    writer.closed.addEventListener("abort", () => this.#over.abort(this.#stopped()));
    void work()
      .then(
        (answer) => ({ ending: { type: "answered" } as const, answer }),
        (error: unknown) => ({ ending: this.#endingOf(error), answer: null }),
      )
      .then((result) => {
        outcome = result;
        ended.abort();
      });
    await rt.clock.sleep(Number.POSITIVE_INFINITY, AbortSignal.any([ended.signal, writer.closed]));
    // Belay cannot end code in its own process, so a loop that was told to stop is given time to end by itself.
    await heartbeat.uncharged(() => rt.clock.sleep(EXIT_GRACE_MS, ended.signal));
    this.#over.abort(this.#stopped());
    await writer.pass([{ type: "end" }]);
    return outcome;
  }

  /** Throws if the job must stop. */
  async tell(...observations: Observation[]): Promise<void> {
    this.signal.throwIfAborted();
    const reachesModel = (): boolean => observations.every(({ type }) => type !== "usage");
    this.#applyResponse(await this.#guard.answer({ observations, reachesModel, reply: (response) => response }));
  }

  /** Throws if the call may not run. */
  async ask(given: Call): Promise<void> {
    this.signal.throwIfAborted();
    // A call with too deep an input is denied. The input is left out of its record, as walking it could overflow the
    // stack.
    const call = isTooDeep(given.input) ? { ...given, input: undefined } : given;
    const consequences = (response: GuardResponse): Observation[] =>
      response.verdict === "deny" ? [deniedResult(call, response)] : [];
    const asks = { call, patienceMs: Number.POSITIVE_INFINITY };
    const exchange = { observations: [], asks, consequences, reply: (response: GuardResponse) => response };
    this.#applyResponse(await this.#guard.answer(exchange, given.input));
  }

  takeWarnings(): string[] {
    return this.#warnings.splice(0);
  }

  #applyResponse(response: GuardResponse): void {
    if (response.verdict !== "allow")
      throw new BelayError(response.verdict === "stop" ? "job_stopped" : "denied", response.reason);
    if (response.warning) this.#warnings.push(response.warning);
  }

  #stopped(): BelayError {
    const refusal = this.context.writer.refusal();
    return new BelayError(
      "job_stopped",
      refusal && "reason" in refusal ? refusal.reason : `Job ${this.context.job.id} has ended.`,
    );
  }

  #endingOf(error: unknown): Ending {
    if (hasCode(error, "approval_pending")) return { type: "parked" };
    const summary = oneLine(this.context.rt.secrets.redact(messageOf(error)), 2000);
    if (hasCode(error, "needs_review", "effect_unknown"))
      return failedWith([{ of: "script", class: "unknown", retryAfterS: null, fromTool: true, summary, output: "" }]);
    const fault = reportOfThrown(error, this.context.rt.clock.nowMs());
    return endingOf(this.context, { outcome: { type: "failed", reason: summary, fault }, answer: null });
  }
}

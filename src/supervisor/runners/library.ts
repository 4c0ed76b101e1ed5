import type { Observation } from "../../agents/agent.ts";
import { deniedResult } from "../../core/calls.ts";
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import { reportOfThrown } from "../../core/failures/thrown.ts";
import { type Ending, failedWith } from "../../core/job.ts";
import { isTooDeep } from "../../core/json-depth.ts";
import { oneLine } from "../../core/text.ts";
import type { Verdict } from "../../core/verdict.ts";
import { checksAfterEdit } from "../checks/after-edit.ts";
import { effectsOfJob } from "../effects/in-job.ts";
import type { EffectPort } from "../effects/port.ts";
import { Hooks } from "../guard/call-guard.ts";
import type { Live } from "../guard/context.ts";
import { endingOf } from "./process.ts";
import { announceLaunch } from "./runner.ts";

/** Lets a loop that was told to stop come to its own end. Belay cannot end code in its own process. */
const BOW_OUT_MS = 1000;

/** One attempt of a loop that runs in this process. Its calls and usage take the same way as any agent's hooks. */
export class LoopAttempt {
  readonly live: Live;
  readonly effects: EffectPort;
  readonly #hooks: Hooks;
  readonly #over = new AbortController();
  readonly #warnings: string[] = [];

  constructor(live: Live) {
    this.live = live;
    this.effects = effectsOfJob(live);
    this.#hooks = new Hooks(live, checksAfterEdit);
  }

  get signal(): AbortSignal {
    return this.#over.signal;
  }

  /** `work` gives the answer, or throws. */
  async run(work: () => Promise<string | null>): Promise<{ ending: Ending; answer: string | null }> {
    const { rt, gate, heartbeat } = this.live;
    const ended = new AbortController();
    let outcome: { ending: Ending; answer: string | null } = { ending: { type: "lost" }, answer: null };
    announceLaunch(this.live, null);
    gate.closed.addEventListener("abort", () => this.#over.abort(this.#stopped()));
    void work()
      .then(
        (answer) => ({ ending: { type: "answered" } as const, answer }),
        (error: unknown) => ({ ending: this.#endingOf(error), answer: null }),
      )
      .then((result) => {
        outcome = result;
        ended.abort();
      });
    await rt.clock.sleep(Number.POSITIVE_INFINITY, AbortSignal.any([ended.signal, gate.closed]));
    await heartbeat.uncharged(() => rt.clock.sleep(BOW_OUT_MS, ended.signal));
    this.#over.abort(this.#stopped());
    await gate.pass([{ type: "end" }]);
    return outcome;
  }

  /** Throws if the job must stop. */
  async tell(...observations: Observation[]): Promise<void> {
    this.signal.throwIfAborted();
    this.#heed(await this.#hooks.answer({ observations, reply: (verdict) => verdict }));
  }

  /** Throws if the call may not run. */
  async ask(given: Call): Promise<void> {
    this.signal.throwIfAborted();
    // Such a call is denied, and is recorded without the input that nothing could walk.
    const call = isTooDeep(given.input) ? { ...given, input: undefined } : given;
    const consequences = (verdict: Verdict): Observation[] =>
      verdict.verdict === "deny" ? [deniedResult(call, verdict)] : [];
    const asks = { call, patienceMs: Number.POSITIVE_INFINITY };
    const exchange = { observations: [], asks, consequences, reply: (verdict: Verdict) => verdict };
    this.#heed(await this.#hooks.answer(exchange, given.input));
  }

  takeWarnings(): string[] {
    return this.#warnings.splice(0);
  }

  #heed(verdict: Verdict): void {
    if (verdict.verdict !== "allow")
      throw new BelayError(verdict.verdict === "stop" ? "job_stopped" : "denied", verdict.reason);
    if (verdict.warning) this.#warnings.push(verdict.warning);
  }

  #stopped(): BelayError {
    const refusal = this.live.gate.refusal();
    return new BelayError(
      "job_stopped",
      refusal && "reason" in refusal ? refusal.reason : `Job ${this.live.job.id} has ended.`,
    );
  }

  #endingOf(error: unknown): Ending {
    if (hasCode(error, "approval_pending")) return { type: "parked" };
    const summary = oneLine(this.live.rt.secrets.redact(messageOf(error)), 2000);
    if (hasCode(error, "needs_review", "effect_unknown"))
      return failedWith([{ of: "script", class: "unknown", retryAfterS: null, fromTool: true, summary, output: "" }]);
    const fault = reportOfThrown(error, this.live.rt.clock.nowMs());
    return endingOf(this.live, { outcome: { type: "failed", reason: summary, fault }, answer: null });
  }
}

import type { Session } from "../../agents/agent.ts";
import { messageOf } from "../../core/errors.ts";
import { combineVerdicts, type Verdict } from "../../core/guard.ts";
import type { Ending, Job } from "../../core/job.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Watcher } from "../jobs/watcher.ts";
import type { Runtime } from "../runtime.ts";
import { Backlog } from "./backlog.ts";
import { commitInputs, type GuardInput } from "./commit.ts";

/** Why an attempt must end before its agent does. */
export type Halt = { ending: Ending } | { fault: unknown };

/** Carries all that one attempt observes to the guard, in order, and closes for good at the first reason to halt. */
export class Gate {
  readonly backlog = new Backlog();
  readonly #closed = new AbortController();
  readonly #rt: Runtime;
  readonly #job: Job;
  readonly #attempt: number;
  readonly #watcher: Watcher;
  #queue: Promise<unknown> = Promise.resolve();
  #halt: Halt | null = null;
  /** A hook has arrived, so the launch is guarded. */
  greeted = false;
  /** The agent has been told to stop, and may well do so by itself. */
  toldToStop = false;

  constructor(rt: Runtime, job: Job, attempt: number, watcher: Watcher) {
    this.#rt = rt;
    this.#job = job;
    this.#attempt = attempt;
    this.#watcher = watcher;
  }

  get halt(): Halt | null {
    return this.#halt;
  }

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  close(halt: Halt): void {
    this.#halt ??= halt;
    this.#closed.abort();
  }

  /** Answers one hook. */
  async answer(session: Session, payload: JsonObject): Promise<unknown> {
    const exchange = await session.hook(payload);
    this.greeted = true;
    let verdict = await this.pass(exchange.observations);
    const consequences = exchange.consequences?.(verdict) ?? [];
    if (consequences.length > 0) verdict = combineVerdicts([verdict, await this.pass(consequences)]);
    this.toldToStop ||= verdict.verdict === "stop";
    return exchange.reply(verdict);
  }

  /** Commits the backlog and these inputs. It never rejects: what cannot be recorded is not allowed. */
  pass(inputs: readonly GuardInput[]): Promise<Verdict> {
    const batch = [...this.backlog.take(), ...inputs];
    const verdict = this.#queue.then(() => this.#commit(batch));
    this.#queue = verdict;
    return verdict;
  }

  async #commit(batch: readonly GuardInput[]): Promise<Verdict> {
    if (this.#halt && "fault" in this.#halt) return refusal(messageOf(this.#halt.fault));
    try {
      // The guard records a call with its own verdict, and knows nothing of a cancellation.
      const overruled = this.#halt !== null && this.#halt.ending.type !== "stopped";
      const inputs = overruled ? batch.filter(({ type }) => type !== "call") : batch;
      const { verdict, state, entries, cancelledBy } = await commitInputs(this.#rt, this.#job, this.#attempt, inputs);
      this.#watcher.entries(entries);
      this.#watcher.spend(state.spend, this.#job.policy.budget);
      if (cancelledBy) this.close({ ending: { type: "cancelled", reason: `Cancelled by ${cancelledBy}.` } });
      if (state.attempt.stop) this.close({ ending: { type: "stopped", stop: state.attempt.stop } });
      return overruled ? refusal("The job is ending.") : verdict;
    } catch (fault) {
      this.#halt = { fault };
      this.#closed.abort();
      return refusal(messageOf(fault));
    }
  }
}

function refusal(reason: string): Verdict {
  return { verdict: "stop", reason: `Belay stopped this job. ${reason}` };
}

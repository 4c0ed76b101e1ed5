import type { Fact } from "../../core/audit/entries.ts";
import type { Redactor } from "../../core/audit/redact.ts";
import { LEASE_MS } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import type { GuardResponse } from "../../core/guard-response.ts";
import { describeEnding, type Ending, type Job } from "../../core/job.ts";
import { SerialQueue } from "../../core/serial-queue.ts";
import { clip } from "../../core/text.ts";
import { updateLiveAttempt } from "../../store/attempts.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import type { Watcher } from "../jobs/watcher.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";
import { commitInputs, type GuardInput } from "./commit.ts";

/** Why an attempt must end before its agent does. */
type Halt = { ending: Ending } | { fault: unknown };

/** Passes what one attempt observes to the guard, in order. The first reason to halt closes the writer for good. */
export class AttemptWriter {
  readonly backlog: Backlog;
  readonly #closed = new AbortController();
  readonly #cancelled = new AbortController();
  readonly #rt: Runtime;
  readonly #job: Job;
  readonly #attempt: number;
  readonly #watcher: Watcher;
  readonly #commits = new SerialQueue();
  #halt: Halt | null = null;
  #isNearLimit = true;

  constructor(rt: Runtime, job: Job, attempt: number, watcher: Watcher) {
    this.backlog = new Backlog(rt.secrets.redact);
    this.#rt = rt;
    this.#job = job;
    this.#attempt = attempt;
    this.#watcher = watcher;
  }

  get halt(): Halt | null {
    return this.#halt;
  }

  /** As of the last commit. Before the first, nothing is known, so the job counts as near its limit. */
  get isNearLimit(): boolean {
    return this.#isNearLimit;
  }

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Aborts if a person cancels the job, even after the attempt has halted for another reason. */
  get cancelled(): AbortSignal {
    return this.#cancelled.signal;
  }

  close(ending: Ending): void {
    this.#halt ??= { ending };
    if (ending.type === "cancelled") this.#cancelled.abort();
    this.#closed.abort();
  }

  /** What every call is told once the attempt has halted. Null until then. */
  refusal(): GuardResponse | null {
    if (!this.#halt) return null;
    const reason = "fault" in this.#halt ? messageOf(this.#halt.fault) : describeEnding(this.#halt.ending);
    return { verdict: "stop", reason: `Belay stopped this job. ${reason}` };
  }

  notice(text: string): void {
    this.backlog.add([{ type: "notice", text }]);
  }

  /** A fault outranks any other reason to halt, since nothing more can be recorded. */
  fail(fault: unknown): void {
    if (!(this.#halt && "fault" in this.#halt)) this.#halt = { fault };
    this.#closed.abort();
  }

  /** Writes only while the attempt still holds its lease. */
  write<T>(work: (tx: Tx) => Promise<T>): Promise<T> {
    return this.#rt.store.write(this.#job, async (tx) => {
      await this.#renew(tx);
      return work(tx);
    });
  }

  /** Like `write`, but synced to disk before it returns. The facts that `work` returns are audited and shown. */
  async writeDurably<T>(work: (tx: Tx) => Promise<{ result: T; facts: readonly Fact[] }>): Promise<T> {
    const { result, entries } = await this.#rt.store.writeDurably(this.#job, async (tx) => {
      await this.#renew(tx);
      const done = await work(tx);
      return { result: done.result, entries: await writeAudit(this.#rt, tx, this.#job, done.facts) };
    });
    this.#watcher.entries(entries);
    return result;
  }

  async #renew(tx: Tx): Promise<void> {
    await updateLiveAttempt(tx, this.#job, this.#attempt, { leaseExpiresAtMs: leaseNowMs(this.#rt) + LEASE_MS });
  }

  /** Commits the backlog and these inputs. It never rejects: what cannot be recorded is not allowed. */
  pass(inputs: readonly GuardInput[]): Promise<GuardResponse> {
    const batch = [...this.backlog.take(), ...inputs];
    return this.#commits.run(() => this.#commit(batch));
  }

  async #commit(batch: readonly GuardInput[]): Promise<GuardResponse> {
    const refusal = this.refusal();
    if (refusal && this.#halt && "fault" in this.#halt) return refusal;
    try {
      const inputs = refusal?.verdict === "stop" ? batch.map((input) => denyCall(input, refusal.reason)) : batch;
      const committed = await commitInputs(this.#rt, this.#job, this.#attempt, inputs);
      const { response, state, entries, cancelledBy } = committed;
      this.#isNearLimit = committed.isNearLimit;
      this.#watcher.entries(entries);
      this.#watcher.spend(this.#job.id, state.spend, this.#job.policy.budget);
      if (cancelledBy) this.close({ type: "cancelled", reason: `Cancelled by ${cancelledBy}.` });
      if (state.attempt.stop) this.close({ type: "stopped", stop: state.attempt.stop });
      return this.refusal() ?? response;
    } catch (fault) {
      this.fail(fault);
      return this.refusal() as GuardResponse;
    }
  }
}

/** A call that arrives after the halt is still recorded, as denied. Any other input is left as it is. */
function denyCall(input: GuardInput, reason: string): GuardInput {
  if (input.type !== "call") return input;
  const grade = input.ruling?.grade ?? "R0";
  return { ...input, ruling: { grade, verdict: "deny", reason } };
}

const MAX_LINE_CHARS = 8000;
const MAX_ENTRY_CHARS = 64_000;
const MAX_OUTPUT_CHARS = 4 * 1024 * 1024;

/** Observations that need no verdict, such as output. They go into the store with the next commit. */
class Backlog {
  #inputs: GuardInput[] = [];
  #outputChars = 0;
  #opened = false;
  readonly #redact: Redactor;

  constructor(redact: Redactor) {
    this.#redact = redact;
  }

  add(inputs: readonly GuardInput[]): void {
    for (const input of inputs) {
      if (input.type === "output") this.#addOutput(input.text);
      else this.#inputs.push(input);
    }
  }

  /** A run's first line names its limits, so notices from before the launch wait for it. */
  open(first: readonly GuardInput[] = []): void {
    this.#inputs.unshift(...first);
    this.#opened = true;
  }

  take(): GuardInput[] {
    if (!this.#opened) return [];
    const inputs = this.#inputs;
    this.#inputs = [];
    return inputs;
  }

  #addOutput(text: string): void {
    if (this.#outputChars > MAX_OUTPUT_CHARS) return;
    // A line that fits is redacted with the rest of its entry, when that is recorded.
    const line = text.length > MAX_LINE_CHARS ? clip(this.#redact(text), MAX_LINE_CHARS) : text;
    this.#outputChars += line.length + 1;
    const last = this.#inputs.at(-1);
    if (last?.type === "output" && last.text.length < MAX_ENTRY_CHARS) last.text += `\n${line}`;
    else this.#inputs.push({ type: "output", text: line });
    if (this.#outputChars > MAX_OUTPUT_CHARS) {
      this.#inputs.push({
        type: "notice",
        text: "Output past 4 MB is not logged. Its end is still kept as the answer.",
      });
    }
  }
}

import { setImmediate } from "node:timers/promises";
import type { Attempt, Job } from "../../core/job.ts";
import { describeMessages, earlierMessages, hasForgotten, type Message } from "../../core/messages.ts";
import type { RunMode } from "../../core/run-mode.ts";
import { listAttempts } from "../../store/attempts.ts";
import { listMessages, markDelivered, undeliveredMessages } from "../../store/messages.ts";
import type { Runtime } from "../runtime.ts";
import type { AttemptWriter } from "./writer.ts";

interface InboxContext {
  rt: Runtime;
  job: Job;
  attempt: Attempt;
  mode: RunMode;
  writer: AttemptWriter;
}

/**
 * Hands a job's messages to the agent of one attempt. A message is marked as delivered only after it has been handed
 * over, so that a crash in between leaves it for the next attempt.
 */
export class Inbox {
  readonly #context: InboxContext;
  readonly #handedOver = new Set<number>();
  #unconfirmed: number[] = [];
  #confirming: Promise<unknown> = Promise.resolve();

  constructor(context: InboxContext) {
    this.#context = context;
  }

  /** What the agent is told as it starts, beyond its brief. Call `confirm` once it is known to have read that. */
  async opening(): Promise<string | null> {
    const { rt, job, attempt, mode } = this.#context;
    if (mode.purpose !== "work") return attempt.why.message;
    const all = await rt.store.read((tx) => listMessages(tx, job));
    // The words that came with a resume are in that attempt's own message.
    const delivered = all.filter(
      ({ deliveredAtMs, text }) => deliveredAtMs !== null && !attempt.why.message?.includes(text),
    );
    const attempts = delivered.length > 0 ? await rt.store.read((tx) => listAttempts(tx, job)) : [];
    const reminder = hasForgotten(attempts) ? earlierMessages(delivered) : null;
    const news = this.#handOver(all.filter(({ deliveredAtMs }) => deliveredAtMs === null));
    return [reminder, attempt.why.message, news].filter(Boolean).join("\n\n") || null;
  }

  /** The text of any new messages, for the reply to a hook. */
  async take(): Promise<string | null> {
    const { rt, job, mode } = this.#context;
    if (mode.purpose !== "work") return null;
    const news = this.#handOver(await rt.store.read((tx) => undeliveredMessages(tx, job)));
    this.confirm();
    return news;
  }

  confirm(): void {
    const { rt, job, writer } = this.#context;
    const numbers = this.#unconfirmed.splice(0);
    if (numbers.length === 0) return;
    const facts = numbers.map((number) => ({ type: "message.delivered", number }) as const);
    const store = async (): Promise<void> => {
      // The reply that carries the message goes out first.
      await setImmediate();
      await writer.writeDurably(async (tx) => ({
        result: await markDelivered(tx, job, numbers, rt.clock.nowMs()),
        facts,
      }));
    };
    this.#confirming = this.#confirming.then(store).catch((fault) => writer.fail(fault));
  }

  /** Resolves when the store knows of every delivery. */
  async caughtUp(): Promise<void> {
    await this.#confirming;
  }

  #handOver(messages: readonly Message[]): string | null {
    const news = messages.filter(({ seq }) => !this.#handedOver.has(seq));
    for (const { seq } of news) this.#handedOver.add(seq);
    this.#unconfirmed.push(...news.map(({ seq }) => seq));
    return news.length > 0 ? describeMessages(news) : null;
  }
}

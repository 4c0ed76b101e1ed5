import { setMaxListeners } from "node:events";
import { type Target, unsetVariables } from "../../core/notify/receivers.ts";
import { GIVE_UP_MS, type Undelivered } from "../../core/notify/retry.ts";
import { type OutboxMessage, waitingTargets } from "../../store/outbox.ts";
import type { Runtime } from "../runtime.ts";
import { claimMessage, settleMessage } from "./claims.ts";
import { deliver } from "./deliver.ts";

const POLL_MS = 1000;

/** What is left in the outbox, due or not. */
export interface OutboxState {
  hasWork: boolean;
  /** Some messages need variables that this process does not have. */
  hasForeignWork: boolean;
}

interface SenderWatcher {
  /** The store failed. A message that was being sent is tried again when its lease has run out. */
  fault(error: unknown): void;
  tried?(outgoing: OutboxMessage, outcome: Undelivered | null): void;
}

/**
 * Delivers a project's outbox. Each receiver is served by its own loop, a round, so a slow receiver delays no other.
 */
export class OutboxSender {
  readonly #rt: Runtime;
  readonly #project: string;
  readonly #watcher: SenderWatcher;
  readonly #rounds = new Map<string, Promise<void>>();
  readonly #leaving = new AbortController();
  #wake = new AbortController();

  constructor(rt: Runtime, project: string, watcher: SenderWatcher) {
    this.#rt = rt;
    this.#project = project;
    this.#watcher = watcher;
    setMaxListeners(0, this.#leaving.signal);
  }

  /** Looks at the outbox for as long as `stays` says so, and returns when its rounds have ended. */
  async run(stays: (outbox: OutboxState) => boolean | Promise<boolean>, idleMs = POLL_MS): Promise<void> {
    try {
      while (!this.#leaving.signal.aborted) {
        this.#wake = new AbortController();
        const outbox = await this.#look().catch((error) => {
          this.#watcher.fault(error);
          return { hasWork: false, hasForeignWork: false };
        });
        if (!(await stays(outbox))) break;
        await this.#rt.clock.sleep(outbox.hasWork ? POLL_MS : idleMs, this.#wake.signal);
      }
    } finally {
      await Promise.all(this.#rounds.values());
    }
  }

  wake(): void {
    this.#wake.abort();
  }

  /** Cuts off the deliveries under way, and returns their messages to the outbox. */
  leave(): void {
    this.#leaving.abort();
    this.wake();
  }

  async #look(): Promise<OutboxState> {
    const rt = this.#rt;
    const outbox = { hasWork: false, hasForeignWork: false };
    for (const { target, dueAtMs } of await rt.store.read((tx) => waitingTargets(tx, this.#project))) {
      const canSend = unsetVariables(target, rt.env).length === 0;
      outbox[canSend ? "hasWork" : "hasForeignWork"] = true;
      // Another process may have the missing variables, so such a message is taken only when it is old enough to give
      // up.
      const byMs = rt.clock.nowMs() - (canSend ? 0 : GIVE_UP_MS);
      const key = JSON.stringify(target);
      if (dueAtMs > byMs || this.#rounds.has(key)) continue;
      const round = this.#round(target, byMs).catch((error) => this.#watcher.fault(error));
      this.#rounds.set(
        key,
        round.finally(() => this.#rounds.delete(key)),
      );
    }
    return outbox;
  }

  async #round(target: Target, byMs: number): Promise<void> {
    const { signal } = this.#leaving;
    for (let tried = 0; !signal.aborted; tried++) {
      const claimed = await claimMessage(this.#rt, this.#project, target, byMs);
      if (!claimed) {
        // More messages may have come meanwhile. But waking after a round that sent nothing would make a busy loop.
        if (tried > 0) this.wake();
        return;
      }
      const { outgoing, server } = claimed;
      const outcome = await deliver(this.#rt, target, { id: outgoing.id, message: outgoing.message, server }, signal);
      await settleMessage(this.#rt, outgoing, outcome && signal.aborted ? "cut_off" : outcome);
      this.#watcher.tried?.(outgoing, outcome);
    }
  }
}

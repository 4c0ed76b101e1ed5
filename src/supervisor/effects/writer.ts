import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import type { Fact } from "../../core/audit/entries.ts";
import type { Effect } from "../../core/effect.ts";
import { BelayError } from "../../core/errors.ts";
import { objectOf } from "../../core/json.ts";
import type { Receiver } from "../../core/notify/receivers.ts";
import { findHead } from "../../store/audit.ts";
import { findEffects, insertEffects, updateEffects } from "../../store/effects.ts";
import type { Tx } from "../../store/tables.ts";
import { appendAudit } from "../audit/write.ts";
import { notify } from "../notify/notify.ts";
import type { Runtime } from "../runtime.ts";

const MAX_BATCH = 32;

/** The result of one change to an effect. If `answer` is an error, it is thrown after the rest has been committed. */
export interface Change<T> {
  effect?: Effect | undefined;
  facts?: readonly Fact[];
  answer: T | BelayError;
}

/** Returns the facts to audit, and must not write them itself. */
type Work<T> = (effect: Effect | null, tx: Tx) => Change<T> | Promise<Change<T>>;

interface Waiting {
  id: string;
  work: Work<unknown>;
  resolve(answer: unknown): void;
  reject(error: unknown): void;
}

/**
 * Changes a project's effects. Each change is on disk, with its audit entries, before its caller goes on. All effects
 * share the project's lock, so the changes that arrive during one commit are batched into the next.
 */
export class EffectWriter {
  readonly #rt: Runtime;
  readonly #project: string;
  readonly #receivers: readonly Receiver[];
  readonly #waiting: Waiting[] = [];
  #flushing = false;

  constructor(rt: Runtime, project: string, receivers: readonly Receiver[] = []) {
    this.#rt = rt;
    this.#project = project;
    this.#receivers = receivers;
  }

  change<T>(id: string, work: Work<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ id, work, resolve, reject });
      if (!this.#flushing) void this.#flush();
    });
  }

  async #flush(): Promise<void> {
    this.#flushing = true;
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, MAX_BATCH);
      try {
        this.#rt.envFiles?.refresh();
        const answers = await this.#rt.store.writeDurably({ project: this.#project, id: PROJECT_CHAIN }, (tx) =>
          this.#apply(tx, batch),
        );
        for (const [index, answer] of answers.entries())
          batch[index]?.[answer instanceof BelayError ? "reject" : "resolve"](answer);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.#flushing = false;
  }

  #asStored(effect: Effect): Effect {
    const found = this.#rt.secrets.foundIn([effect.payload, effect.status, cutOutputOf(effect)]);
    const secrets = [...new Set([...(effect.secrets ?? []), ...found])];
    return { ...effect, secrets, updatedAtMs: this.#rt.clock.nowMs() };
  }

  async #apply(tx: Tx, batch: readonly Waiting[]): Promise<unknown[]> {
    const ids = batch.map(({ id }) => id);
    const [found, head] = await Promise.all([
      findEffects(tx, this.#project, ids),
      findHead(tx, this.#project, PROJECT_CHAIN),
    ]);
    const stored = new Map(found.map((effect) => [effect.id, effect]));
    const changed = new Map<string, Effect>();
    const facts: Fact[] = [];
    const answers: unknown[] = [];
    for (const { id, work } of batch) {
      const change = await work(changed.get(id) ?? stored.get(id) ?? null, tx);
      if (change.effect) changed.set(id, this.#asStored(change.effect));
      facts.push(...(change.facts ?? []));
      answers.push(change.answer);
    }
    await insertEffects(
      tx,
      [...changed.values()].filter(({ id }) => !stored.has(id)),
    );
    await updateEffects(
      tx,
      [...changed.values()].filter(({ id }) => stored.has(id)),
    );
    for (const effect of changed.values()) {
      if (effect.status.state === "unknown" && stored.get(effect.id)?.status.state !== "unknown")
        await notify(this.#rt, tx, this.#project, this.#receivers, {
          type: "effect_unknown",
          effect,
          why: effect.status.why,
        });
    }
    await appendAudit(this.#rt, tx, { project: this.#project, id: PROJECT_CHAIN }, head, facts);
    return answers;
  }
}

/**
 * A program's output may have been cut in the middle of a secret. With the cut marked, the search finds that part too.
 */
function cutOutputOf({ status }: Effect): string[] {
  const { truncated, stdout, stderr } = objectOf(status.state === "done" ? status.result : null);
  return truncated === true ? [`${stdout}…`, `${stderr}…`] : [];
}

import { randomUUID } from "node:crypto";
import type { Clock } from "../core/clock.ts";
import type { Tx } from "./tables.ts";

/** Far longer than any write is retried. */
const KEEP_MS = 3_600_000;

type Work<T> = (tx: Tx) => Promise<T>;

/** One row, lent to one write at a time. */
interface Slot {
  id: string;
  serial: number;
}

/**
 * A commit can succeed and its answer be lost. So each write leaves a receipt, and a retry that finds it gives the
 * first result instead of doing the work again.
 */
export class Receipts {
  readonly #clock: Clock;
  readonly #idle: Slot[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /**
   * `retrying` must run each try under the same lock. Getting the lock proves that the previous try has committed or
   * rolled back.
   */
  async once<T, Committed>(work: Work<T>, retrying: (work: Work<T>) => Promise<Committed>): Promise<Committed> {
    const slot = this.#idle.pop() ?? { id: randomUUID(), serial: 0 };
    let last: { result: T; actions: (() => void)[]; serial: number } | undefined;
    const committed = await retrying(async (tx) => {
      if (!last || last.serial !== (await storedSerial(tx, slot))) {
        const actions: (() => void)[] = [];
        const result = await work({ ...tx, afterCommit: (action) => actions.push(action) });
        last = { result, actions, serial: await issue(tx, slot, this.#clock.nowMs()) };
      }
      for (const action of last.actions) tx.afterCommit(action);
      return last.result;
    }).catch((error: unknown) => {
      // The slot is not reused after a failed commit, whose transaction may still hold the row.
      if (!last) this.#idle.push(slot);
      throw error;
    });
    this.#idle.push(slot);
    return committed;
  }
}

async function storedSerial({ db }: Tx, { id }: Slot): Promise<number | undefined> {
  return (await db.selectFrom("receipts").select("serial").where("id", "=", id).executeTakeFirst())?.serial;
}

async function issue({ db }: Tx, slot: Slot, nowMs: number): Promise<number> {
  const receipt = { serial: ++slot.serial, at: nowMs };
  if (receipt.serial === 1)
    await db
      .deleteFrom("receipts")
      .where("at", "<", nowMs - KEEP_MS)
      .execute();
  await db
    .insertInto("receipts")
    .values({ id: slot.id, ...receipt })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(receipt))
    .execute();
  return receipt.serial;
}

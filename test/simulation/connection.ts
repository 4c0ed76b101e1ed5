import { CompiledQuery, type TransactionBuilder } from "kysely";
import type { Clock } from "../../src/core/clock.ts";
import { BelayError } from "../../src/core/errors.ts";
import type { Engine } from "../../src/store/engine.ts";
import { sqliteEngine as realEngine } from "../../src/store/sqlite.ts";
import { openStore, type Store } from "../../src/store/store.ts";
import type { Tables, Tx } from "../../src/store/tables.ts";
import type { Written } from "./probes.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

type Work = (db: Tx["db"]) => Promise<unknown>;

const NO_ANSWER = new BelayError("store_unavailable", "The store gives no answer.");

const connections = new Map<string, Engine>();

/** The bundle gives the store this in place of the real one, so that faults lie below the store's own retries. */
export function sqliteEngine(file: string): Engine {
  return connections.get(file) ?? realEngine(file);
}

/** The world's one database, as a process would reach it over a network. */
export async function connect(world: World, real: Engine, process: Process): Promise<Store> {
  const wrap = (builder: TransactionBuilder<Tables>, writes: boolean): object => ({
    setAccessMode: (mode: "read only") => wrap(builder.setAccessMode(mode), false),
    setIsolationLevel: () => wrap(builder, writes),
    execute: (work: Work) => transact(world, process, builder, work, writes),
  });
  const db = { transaction: () => wrap(real.db.transaction(), true), destroy: async () => {} };
  const engine = { ...real, db, losesAnswers: true, lockDurably: async () => () => {} };
  return storeOn(engine as unknown as Engine, process.name, process.clock);
}

export function storeOn(engine: Engine, name: string, clock: Clock): Promise<Store> {
  connections.set(name, engine);
  return openStore({ file: name }, clock);
}

/** No time passes within a transaction. One that meets a fault before its commit is rolled back. */
async function transact(
  world: World,
  process: Process,
  builder: TransactionBuilder<Tables>,
  work: Work,
  writes: boolean,
): Promise<unknown> {
  const { faults, witness } = world;
  await process.turn();
  if (faults.isCutOff(process)) {
    if (faults.isLasting()) process.punctualUntilMs = world.timeline.nowMs + 2000;
    throw NO_ANSWER;
  }
  let written: Written[] = [];
  const points = (when: string): string[] =>
    written.length > 0
      ? written.map(({ fact }) => `${when}:${fact.type}`)
      : [`${when}:${writes ? "heartbeat" : "read"}`];
  try {
    const result = await builder.execute(async (db) => {
      const value = await work(db);
      if (writes) written = await writtenSince(db, witness.entries);
      if (faults.reach(process, points("before"))) throw NO_ANSWER;
      return value;
    });
    witness.committed(process, written);
    if (faults.reach(process, points("after")) === "disconnect" || faults.isCutOff(process)) throw NO_ANSWER;
    return result;
  } finally {
    await process.turn();
  }
}

async function writtenSince(db: Tx["db"], entries: number): Promise<Written[]> {
  const query = CompiledQuery.raw("select chain, event from audit_entries where rowid > ? order by rowid", [entries]);
  const { rows } = await db.executeQuery<{ chain: string; event: string }>(query);
  return rows.map(({ chain, event }) => ({ chain, fact: JSON.parse(event) }));
}

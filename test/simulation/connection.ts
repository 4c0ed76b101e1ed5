import { CompiledQuery } from "kysely";
import type { Clock } from "../../src/core/clock.ts";
import { BelayError } from "../../src/core/errors.ts";
import type { Engine } from "../../src/store/engine.ts";
import { sqliteEngine as realEngine } from "../../src/store/sqlite.ts";
import { openStore, type Store } from "../../src/store/store.ts";
import type { Tx } from "../../src/store/tables.ts";
import type { Written } from "./probes.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

const NO_ANSWER = new BelayError("store_unavailable", "The store gives no answer.");

const connections = new Map<string, Engine>();

/** The bundle gives the store this in place of the real one, so that faults lie below the store's own retries. */
export function sqliteEngine(file: string): Engine {
  return connections.get(file) ?? realEngine(file);
}

/** The world's one database, as a process would reach it over a network. */
export async function connect(world: World, real: Engine, process: Process): Promise<Store> {
  const engine: Engine = {
    ...real,
    transact: (mode, work) => transact(world, process, real, mode, work),
    close: async () => {},
    losesAnswers: true,
    lockDurably: async () => () => {},
  };
  return storeOn(engine, process.name, process.clock);
}

export function storeOn(engine: Engine, name: string, clock: Clock): Promise<Store> {
  connections.set(name, engine);
  return openStore({ file: name }, clock);
}

/** No time passes within a transaction. One that meets a fault before its commit is rolled back. */
async function transact<T>(
  world: World,
  process: Process,
  real: Engine,
  mode: "read" | "write",
  work: (db: Tx["db"]) => Promise<T>,
): Promise<T> {
  const writes = mode === "write";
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
    const result = await real.transact(mode, async (db) => {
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

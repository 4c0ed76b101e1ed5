import { sql } from "kysely";
import { type Clock, LEASE_MS } from "../core/clock.ts";
import { BelayError, hasCode } from "../core/errors.ts";
import type { JobKey } from "../core/job.ts";
import type { Env } from "../core/machine.ts";
import type { Engine, Fleet } from "./engine.ts";
import { MIGRATIONS } from "./migrations/index.ts";
import { Receipts } from "./receipts.ts";
import type { Tx } from "./tables.ts";

const MAX_RETRY_DELAY_MS = 50;
/** Nothing is at stake before the store is open, so a wrong address is reported soon. */
const OPEN_PATIENCE_MS = 5000;
const HURRIED_PATIENCE_MS = 2000;

/** `env` holds the settings that psql would also read, such as PGSSLMODE. */
export type StoreLocation = { file: string } | { url: string; env?: Env };

/** Work may be run again after an outage, so it must do nothing but read and write the store. It commits only once. */
export interface Store {
  fleet: Fleet | null;
  /** Sees one consistent state. */
  read<T>(work: (tx: Tx) => Promise<T>): Promise<T>;
  /** Like `read`, but never retried. It is for work that cannot be run twice. */
  readOnce<T>(work: (tx: Tx) => Promise<T>): Promise<T>;
  /** Commits all of the work or none, while holding the lock of `key`. */
  write<T>(key: JobKey, work: (tx: Tx) => Promise<T>): Promise<T>;
  /** Like `write`, and on disk when it returns. Use it before doing something irreversible. */
  writeDurably<T>(key: JobKey, work: (tx: Tx) => Promise<T>): Promise<T>;
  /** Waits out outages only briefly from now on. It is for a process that wants to exit. */
  hurry(): void;
  close(): Promise<void>;
}

/** An outage is waited out for `outageMs`. */
export async function openStore(location: StoreLocation, clock: Clock, outageMs = LEASE_MS): Promise<Store> {
  const engine =
    "url" in location
      ? (await import("./postgres.ts")).postgresEngine(location.url, location.env ?? {}, clock)
      : (await import("./sqlite.ts")).sqliteEngine(location.file);

  let mostPatienceMs = Number.POSITIVE_INFINITY;

  async function patiently<T>(patienceMs: number, work: () => Promise<T>): Promise<T> {
    const startMs = clock.nowMs();
    for (let delayMs = 1; ; delayMs = Math.min(delayMs * 2, MAX_RETRY_DELAY_MS)) {
      try {
        return await work();
      } catch (error) {
        const fault = error instanceof BelayError ? error : (engine.explain(error) ?? error);
        if (!hasCode(fault, "store_unavailable") || clock.nowMs() - startMs >= Math.min(patienceMs, mostPatienceMs))
          throw fault;
        await clock.sleep(delayMs);
      }
    }
  }

  const receipts = new Receipts({ ...clock, nowMs: () => clock.nowMs() + (engine.fleet?.skewMs() ?? 0) });
  const committing: Receipts["once"] = (work, commit) => {
    const retrying: typeof commit = (each) => patiently(outageMs, () => commit(each));
    return engine.losesAnswers ? receipts.once(work, retrying) : retrying(work);
  };

  try {
    await patiently(Math.min(outageMs, OPEN_PATIENCE_MS), () => migrate(engine));
  } catch (error) {
    await engine.close();
    throw error;
  }
  return {
    fleet: engine.fleet,
    read: (work) => patiently(outageMs, () => reading(engine, work)),
    readOnce: (work) => patiently(0, () => reading(engine, work)),
    write: (key, work) => committing(work, (once) => writing(engine, key, once)),
    async writeDurably(key, work) {
      const [sync, result] = await committing(work, (once) =>
        transact(
          engine,
          async (tx) => [await engine.lockDurably(tx.db, lockName(key.project, key.id)), await once(tx)] as const,
        ),
      );
      sync();
      return result;
    },
    hurry() {
      mostPatienceMs = HURRIED_PATIENCE_MS;
    },
    close: () => engine.close(),
  };
}

function reading<T>(engine: Engine, work: (tx: Tx) => Promise<T>): Promise<T> {
  return engine.transact("read", (db) => work(txOf(engine, db, [])));
}

function writing<T>(engine: Engine, key: JobKey, work: (tx: Tx) => Promise<T>): Promise<T> {
  return transact(engine, (tx) => tx.lock(key.project, key.id).then(() => work(tx)));
}

async function transact<T>(engine: Engine, work: (tx: Tx) => Promise<T>): Promise<T> {
  const actions: (() => void)[] = [];
  const result = await engine.transact("write", (db) => work(txOf(engine, db, actions)));
  for (const action of actions) action();
  return result;
}

function txOf(engine: Engine, db: Tx["db"], actions: (() => void)[]): Tx {
  const held = new Set<string>();
  return {
    db,
    async lock(project, name) {
      const lock = lockName(project, name);
      if (!held.has(lock)) await engine.lock(db, lock);
      held.add(lock);
    },
    wake: (wakeUp) => engine.wake(db, wakeUp),
    afterCommit: (action) => actions.push(action),
  };
}

function lockName(project: string, name: string): string {
  return `belay:${project}:${name}`;
}

async function migrate(engine: Engine): Promise<void> {
  if ((await reading(engine, (tx) => versionOf(engine, tx))) === MIGRATIONS.length) return;
  await engine.prepare();
  await writing(engine, { project: "", id: "schema" }, async (tx) => {
    // Another process may have migrated while this one waited for the lock.
    const version = await versionOf(engine, tx);
    const statements = [
      "create table if not exists schema_version (version integer not null)",
      ...MIGRATIONS.slice(version).flat(),
    ];
    for (const statement of statements) await sql.raw(statement).execute(tx.db);
    await tx.db.deleteFrom("schema_version").execute();
    await tx.db.insertInto("schema_version").values({ version: MIGRATIONS.length }).execute();
  });
}

async function versionOf(engine: Engine, { db }: Tx): Promise<number> {
  if (!(await engine.hasTable(db, "schema_version"))) return 0;
  const { version } = await db.selectFrom("schema_version").select("version").executeTakeFirstOrThrow();
  if (version <= MIGRATIONS.length) return version;
  const formats = `format ${version}; this release reads up to ${MIGRATIONS.length}`;
  throw new BelayError(
    "store_too_new",
    `${engine.label} was written by a newer Belay (${formats}). Upgrade belay-agents.`,
  );
}

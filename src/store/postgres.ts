import { type RawBuilder, sql } from "kysely";
import pg from "pg";
import type { Clock } from "../core/clock.ts";
import { BelayError, messageOf } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { enqueue, installDispatch, listener } from "./dispatch.ts";
import type { Engine } from "./engine.ts";
import { pipelined, UNREAD } from "./pipeline.ts";
import { type Address, parseAddress } from "./postgres-address.ts";
import { NegotiatingPool, transportsFor } from "./postgres-tls.ts";
import type { Tx } from "./tables.ts";

const CONNECT_TIMEOUT_MS = 5000;
/** Shorter than a lease, so that a dead connection or a suspended lock holder cannot make a lease run out. */
const STALL_TIMEOUT_MS = 15_000;

const FRESH_MS = 1000;
const NOW_MS = sql<number>`cast(extract(epoch from clock_timestamp()) * 1000 as bigint)`;

export function postgresEngine(url: string, env: Env, clock: Clock): Engine {
  const address = parseAddress(url);
  const { label } = address;
  const poolOf = poolMaker(address, env);
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const skew = new Skew(clock);
  const pool = poolOf({ types, pipeline: true });
  const readTime = async (db: Tx["db"]): Promise<number> =>
    (await db.selectNoFrom(NOW_MS.as("now")).executeTakeFirstOrThrow()).now;
  const transact = pipelined(pool);
  return {
    transact: (mode, work) =>
      transact(mode, async (db) => {
        await skew.refresh(() => readTime(db));
        return work(db);
      }),
    close: () => pool.end(),
    label,
    losesAnswers: true,
    async hasTable(db, name) {
      const { rows } =
        await sql`select 1 from pg_tables where schemaname = current_schema() and tablename = ${name}`.execute(db);
      return rows.length > 0;
    },
    async lock(db, name) {
      await sql`${sql.raw(UNREAD)} select ${locking(name)}`.execute(db);
    },
    async lockDurably(db, name) {
      await sql`${sql.raw(UNREAD)} select set_config('synchronous_commit', 'on', true), ${locking(name)}`.execute(db);
      return () => {};
    },
    async prepare() {
      const plain = poolOf();
      await installDispatch(plain).finally(() => plain.end());
    },
    wake: enqueue,
    fleet: { skewMs: () => skew.ms, listen: listener(() => poolOf({ max: 3 }), clock) },
    explain: (error) => explain(error, label),
  };
}

/** Every connection comes from such a pool, graphile-worker's too. */
function poolMaker(address: Address, env: Env): (more?: pg.PoolConfig) => pg.Pool {
  const transports = transportsFor(address, env);
  const config = {
    connectionString: address.connectionString,
    sslnegotiation: address.tls.sslnegotiation === "direct" ? "direct" : undefined,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: STALL_TIMEOUT_MS,
  } as const;
  return (more = {}) => {
    const pool = new NegotiatingPool({ ...config, ...more }, transports);
    // An `error` event with no listener would end the process. The next query on a broken connection reports it anyway.
    return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  };
}

function locking(name: string): RawBuilder<unknown> {
  return sql`set_config('idle_in_transaction_session_timeout', ${String(STALL_TIMEOUT_MS)}, true),
    pg_advisory_xact_lock(hashtextextended(${name}, 0))`;
}

function explain(error: unknown, label: string): BelayError | null {
  const state = error instanceof pg.DatabaseError ? (error.code ?? "") : "";
  const fault = (code: BelayError["code"], fix: string): BelayError =>
    new BelayError(code, `Cannot use ${label}: ${messageOf(error) || "no connection"}. ${fix}`, { cause: error });
  if (state === "42501") return fault("bad_config", "Every Belay must connect as the role that owns the database.");
  if (state === "53100") return fault("disk_full", "Free some space on the database server.");
  if (/\bSSL\b|certificate/.test(messageOf(error)))
    return fault("bad_config", "Check sslmode and sslrootcert in BELAY_DATABASE_URL.");
  if (/^(28|3D|3F)/.test(state) || /^SASL:/.test(messageOf(error))) {
    return fault("bad_config", "Check BELAY_DATABASE_URL.");
  }
  const network =
    error instanceof AggregateError || (error instanceof Error && "syscall" in error && !("path" in error));
  const dropped = /^Connection terminated|not queryable$|^timeout exceeded|^Query read timeout/.test(messageOf(error));
  const passing = network || dropped || /^(08|25P03|40|53|57)/.test(state);
  return passing ? fault("store_unavailable", "Check that the server is up, and BELAY_DATABASE_URL.") : null;
}

/** Follows how far the database's clock is ahead of this process's. */
export class Skew {
  readonly #clock: Clock;
  #askedMs = Number.NEGATIVE_INFINITY;
  ms = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /**
   * The database read its clock at some moment during the query, which gives a range for the skew. The estimate moves
   * only if it lies outside that range, so a slow answer does not distort it.
   */
  async refresh(readDatabaseMs: () => Promise<number>): Promise<void> {
    const askedMs = this.#clock.nowMs();
    if (Math.abs(askedMs - this.#askedMs) < FRESH_MS) return;
    const databaseMs = await readDatabaseMs();
    this.#askedMs = askedMs;
    this.ms = Math.min(Math.max(this.ms, databaseMs - this.#clock.nowMs()), databaseMs - askedMs);
  }
}

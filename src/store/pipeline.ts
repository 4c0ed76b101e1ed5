import type { Writable } from "node:stream";
import { Kysely, PostgresDialect, type PostgresPoolClient } from "kysely";
import type pg from "pg";
import type { Engine } from "./engine.ts";
import type { Tables } from "./tables.ts";

/** Put before a query whose rows are not needed, so that it is not waited for. */
export const UNREAD = "/* unread */";
const MAX_PREPARED = 200;
const GIVES_NOTHING = /^(?:\/\* unread|begin|insert|update|delete)\b(?!.* returning )/s;
const STATEMENTS = {
  read: { begin: "begin isolation level repeatable read read only", commit: `${UNREAD} commit` },
  write: { begin: "begin", commit: "commit" },
};

/**
 * Transactions with few round trips, where Kysely's own would make one for each statement. Queries that are started
 * together are sent together. A statement that returns no rows is not waited for. If it fails, a later statement throws
 * the error, at the latest the commit. Its count of affected rows is not available, so use `returning`.
 */
export function pipelined(pool: pg.Pool): Engine["transact"] {
  const names = new Map<string, string>();

  function nameOf(text: string): string | undefined {
    if (!names.has(text) && names.size < MAX_PREPARED) names.set(text, `belay_${names.size}`);
    return names.get(text);
  }

  return async (mode, work) => {
    const client = await pool.connect();
    const failures: unknown[] = [];
    let isOver = false;

    async function query(text: string, values: unknown[] = []): Promise<unknown> {
      // After one of several queries has failed, the others' callers may still go on.
      if (isOver) throw new Error("The transaction is over.");
      holdUntilIdle(client.connection.stream);
      const name = values.length > 0 && nameOf(text);
      const answer = client.query({ text, values, ...(name && { name }) }).catch((error) => void failures.push(error));
      const result = GIVES_NOTHING.test(text) ? null : await answer;
      if (failures.length > 0) throw failures[0];
      return result ?? { rows: [] };
    }

    const lent = { query, release() {} } as PostgresPoolClient;
    const dialect = new PostgresDialect({ pool: { connect: async () => lent, end: async () => {} } });
    try {
      await query(STATEMENTS[mode].begin);
      const result = await work(new Kysely<Tables>({ dialect }));
      await query(STATEMENTS[mode].commit);
      client.release();
      return result;
    } catch (error) {
      isOver = true;
      // After a failed statement the server may be out of reach. Closing the connection rolls back too.
      client.release(
        failures.length > 0 ||
          (await client.query("rollback").then(
            () => false,
            () => true,
          )),
      );
      throw error;
    } finally {
      isOver = true;
    }
  };
}

/** All that is written before the process next waits goes out in one system call. */
function holdUntilIdle(stream: Writable): void {
  if (stream.writableCorked) return;
  stream.cork();
  process.nextTick(() => stream.uncork());
}

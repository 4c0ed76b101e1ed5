import type { PostgresPool, PostgresPoolClient } from "kysely";
import type pg from "pg";

/** Starts a query whose rows are of no interest. */
export const UNREAD = "/* unread */";

const MAX_PREPARED = 200;
const GIVES_NOTHING = /^(?:begin|start transaction|insert|update|delete)\b(?!.* returning )/s;

/**
 * Lends connections that go on without waiting for a statement that gives no rows. All work is in transactions, so
 * such a statement's failure spoils the rest, and is thrown by the next one that is waited for: the commit at the latest.
 */
export function pipelined(pool: pg.Pool): PostgresPool {
  const names = new Map<string, string>();
  function nameOf(text: string): string | undefined {
    if (!names.has(text) && names.size < MAX_PREPARED) names.set(text, `belay_${names.size}`);
    return names.get(text);
  }

  async function connect(): Promise<PostgresPoolClient> {
    const client = await pool.connect();
    const failures: unknown[] = [];
    async function query(text: string, values: unknown[]): Promise<unknown> {
      const name = values.length > 0 && nameOf(text);
      const answer = client.query({ text, values, ...(name && { name }) }).catch((error) => void failures.push(error));
      const result = GIVES_NOTHING.test(text) || text.startsWith(UNREAD) ? { rows: [] } : await answer;
      // The cause of a rollback has been thrown already.
      if (failures.length > 0 && text !== "rollback") throw failures[0];
      return result ?? { rows: [] };
    }
    return { query, release: () => client.release() } as PostgresPoolClient;
  }
  return { connect, end: () => pool.end() };
}

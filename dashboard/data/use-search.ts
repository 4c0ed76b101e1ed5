import { useRef } from "preact/hooks";
import { get, type Query, withQuery } from "./api.ts";
import { type Read, useReader } from "./use-read.ts";

const PAGE_ROWS = 50;

export interface Found<Row> {
  rows: Row[];
  next: string | null;
  /** How many of the server's windows have been looked through. */
  windows: number;
}

export interface Search<Row> extends Read<Found<Row>> {
  key: string;
  more(): void;
}

/** The server looks through a bounded window at a time, so this asks until there is a page of rows or no more. */
export function useSearch<Page extends { next: string | null }, Row>(
  path: string,
  query: Query,
  rowsOf: (page: Page) => Row[],
  live: boolean,
): Search<Row> {
  const key = withQuery(path, query);
  const goal = useRef({ key, rows: PAGE_ROWS, onward: false });
  if (goal.current.key !== key) goal.current = { key, rows: PAGE_ROWS, onward: false };

  const read = useReader<Found<Row>>(
    key,
    async (signal, last, show) => {
      const { onward } = goal.current;
      const wanted = Math.max(goal.current.rows, last?.rows.length ?? 0);
      goal.current.onward = false;
      let found = onward && last?.next ? last : { rows: [], next: null, windows: 0 };
      for (;;) {
        const limit = Math.min(200, wanted - found.rows.length);
        const page = await get<Page>(withQuery(path, { ...query, limit, cursor: found.next }), signal);
        found = { rows: [...found.rows, ...rowsOf(page)], next: page.next, windows: found.windows + 1 };
        if (found.next === null || found.rows.length >= wanted) return found;
        // A refresh replaces the rows only once it has them all.
        if (onward || !last) show(found);
      }
    },
    live,
    true,
  );

  function more(): void {
    goal.current = { key, rows: (read.data?.rows.length ?? 0) + PAGE_ROWS, onward: true };
    read.again();
  }
  return { ...read, key, more };
}

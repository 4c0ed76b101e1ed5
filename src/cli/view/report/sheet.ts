/** A table in plain text, which the terminal and the page each set in their own way. */
export interface Sheet {
  title: string;
  columns: readonly Column[];
  rows: readonly { cells: readonly string[]; share: number | null; isTotal: boolean }[];
  note: string;
}

export interface Column {
  name: string;
  /** `prose` may be long and in any script, so it comes last. A `bar` is a number that also shows the row's share. */
  kind: "name" | "number" | "bar" | "prose";
}

export interface Layout<Row> {
  title: string;
  columns: readonly [name: string, kind: Column["kind"], cell: (row: Row) => string][];
  share?: (row: Row) => number | null;
  note?: string;
}

/** A total is shown only where there is something to add up. */
export function sheetOf<Row>(
  { title, columns, share, note = "" }: Layout<Row>,
  rows: readonly Row[],
  total?: Row,
): Sheet {
  return {
    title,
    note,
    columns: columns.map(([name, kind]) => ({ name, kind })),
    rows: (total && rows.length > 1 ? [...rows, total] : rows).map((row) => ({
      cells: columns.map(([, , cell]) => cell(row)),
      share: share?.(row) ?? null,
      isTotal: row === total,
    })),
  };
}

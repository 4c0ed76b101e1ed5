import { fieldsIn } from "./columns.ts";
import type { HistoryOptions } from "./options.ts";
import type { Table } from "./table.ts";

const SEPARATORS = [",", ";", "\t", "|"];
/** How far down the header may stand, below titles and export details. */
const HEAD_LINES = 30;

interface Header {
  delimiter: string;
  columns: string[];
  line: number;
}

/** `text` has only `\n` for line ends. */
export function csvTable(text: string, options: HistoryOptions): Table {
  const { delimiter, columns, line: headerLine } = findHeader(text, options);
  return {
    columns,
    unit: "line",
    scan(wanted, sink, onProgress) {
      const take = (line: number, cells: string[]): boolean => {
        if (cells.slice(columns.length).some(hasText)) sink.skip(line, "more cells than the header");
        else if (cells.some(hasText))
          return sink.row(
            line,
            wanted.map((index) => (index < 0 ? undefined : cells[index])),
            cells.length < columns.length,
          );
        return false;
      };
      // The later lines of a rejected record may be rows that a stray quote has swallowed, so they are read anew.
      let takenTo = -1;
      for (let line = 1, at = 0; at < text.length; line++, at = lineEnd(text, at) + 1) {
        if (line <= headerLine || at <= takenTo) continue;
        const record = recordAt(text, at, delimiter);
        if (!record) sink.skip(line, "a quote that is not closed");
        else if (take(line, record.cells)) takenTo = record.end;
        onProgress(at, text.length);
      }
      onProgress(text.length, text.length);
    },
  };
}

function hasText(cell: string): boolean {
  return cell.trim() !== "";
}

/** The line and separator that name the most fields, or failing that give the most cells. */
function findHeader(text: string, options: HistoryOptions): Header {
  const readings = text.split("\n", HEAD_LINES).flatMap((line, index) =>
    SEPARATORS.filter((each) => each === "," || line.includes(each)).map((delimiter) => {
      const cells = recordAt(line, 0, delimiter)?.cells ?? [];
      const columns = cells.map((cell) => cell.trim());
      return { delimiter, columns, line: index + 1, fields: fieldsIn(columns, options).length };
    }),
  );
  return readings.reduce((best, each) =>
    (each.fields - best.fields || each.columns.length - best.columns.length) > 0 ? each : best,
  );
}

interface CsvRecord {
  cells: string[];
  /** The place of the line end that follows it. */
  end: number;
}

function lineEnd(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

/**
 * The record that starts at `from`, or null if one of its quotes is not closed. It can start at any line, which a
 * streaming parser cannot, so that a stray quote costs only its own row.
 */
function recordAt(text: string, from: number, delimiter: string): CsvRecord | null {
  let end = lineEnd(text, from);
  const line = text.slice(from, end);
  if (!line.includes('"')) return { cells: line.split(delimiter), end };
  const cells: string[] = [];
  for (let at = from; at <= end; ) {
    while (text[at] === " ") at++;
    const close = text[at] === '"' ? closingQuote(text, at) : at;
    if (close < 0) return null;
    const spansLines = close > end;
    if (spansLines) end = lineEnd(text, close);
    let stop = close;
    while (stop < end && text[stop] !== delimiter) stop++;
    const isQuoted = close > at && text.slice(close + 1, stop).trim() === "";
    // With text right after it, a quote on a later line opens some other row's cell.
    if (spansLines && !isQuoted) return null;
    cells.push(isQuoted ? text.slice(at + 1, close).replaceAll('""', '"') : text.slice(at, stop));
    at = stop + 1;
  }
  return { cells, end };
}

function closingQuote(text: string, open: number): number {
  let at = text.indexOf('"', open + 1);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}

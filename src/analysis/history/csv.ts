import { CsvError, parse } from "csv-parse/sync";
import { fieldsIn } from "./columns.ts";
import type { HistoryOptions } from "./options.ts";
import type { Table } from "./table.ts";

const SEPARATORS = [",", ";", "\t", "|"];
/** How far down the header may stand, below titles and export details. */
const HEAD_LINES = 30;
const LENIENT = { relax_column_count: true, relax_quotes: true, ltrim: true } as const;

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
      const bytes = Buffer.from(text);
      let [line, offset] = [1, 0];
      const skipLine = (): void => {
        offset = bytes.indexOf("\n", offset) + 1 || bytes.length;
        line++;
      };
      const take = (cells: string[]): void => {
        if (cells.slice(columns.length).some(Boolean)) sink.skip(line, "more cells than the header");
        else if (cells.some((cell) => cell.trim() !== ""))
          sink.row(
            line,
            wanted.map((index) => cells[index]),
            cells.length < columns.length,
          );
      };
      while (line <= headerLine) skipLine();
      // A quote that is never closed would swallow the rest of the file, so reading goes on from the next line.
      while (offset < bytes.length) {
        const from = { line, offset };
        try {
          parse(bytes.subarray(offset), {
            ...LENIENT,
            delimiter,
            on_record(cells, read) {
              take(cells);
              [line, offset] = [from.line + read.lines, from.offset + read.bytes];
              onProgress(offset, bytes.length);
              return null;
            },
          });
          return;
        } catch (error) {
          if (!(error instanceof CsvError)) throw error;
          sink.skip(line, "a quote that is not closed");
          skipLine();
        }
      }
    },
  };
}

/** The line and separator that name the most fields, or failing that give the most cells. */
function findHeader(text: string, options: HistoryOptions): Header {
  const readings = text.split("\n", HEAD_LINES).flatMap((line, index) =>
    SEPARATORS.filter((each) => each === "," || line.includes(each)).map((delimiter) => {
      const [cells = []] = parse(line, { ...LENIENT, delimiter, skip_records_with_error: true });
      const columns = cells.map((cell) => cell.trim());
      return { delimiter, columns, line: index + 1, fields: fieldsIn(columns, options).length };
    }),
  );
  return readings.reduce((best, each) =>
    (each.fields - best.fields || each.columns.length - best.columns.length) > 0 ? each : best,
  );
}

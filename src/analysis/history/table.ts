import { BelayError } from "../../core/errors.ts";

export type Progress = (done: number, total: number) => void;

export interface RowSink {
  /** `short` is a row with fewer cells than the header, which may have been cut off. False if it is skipped. */
  row(place: number, cells: readonly unknown[], short?: boolean): boolean;
  skip(place: number, reason: string): void;
}

/** A history in any format. */
export interface Table {
  columns: readonly string[];
  /** What a row's place is counted in. */
  unit: "line" | "row";
  /** Gives each row's cells in the order of `wanted`, which holds places in `columns`, or -1 for none. */
  scan(wanted: readonly number[], sink: RowSink, onProgress: Progress): void;
}

export function badHistory(file: string, problem: string): BelayError {
  return new BelayError("bad_input", `${file}: ${problem}`);
}

/** What is left of a name or keyword without its letter case, width, spaces and punctuation. */
export function keyOf(text: string): string {
  const folded = text.normalize("NFKC").toLowerCase();
  return folded.replace(/(?!-\d)[\s\p{P}\p{C}]/gu, "") || folded.trim();
}

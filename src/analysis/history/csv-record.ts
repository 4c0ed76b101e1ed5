interface CsvRecord {
  cells: string[];
  /** The place of the line end that follows it. */
  end: number;
}

export function lineEnd(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

/**
 * The record that starts at `from`, or null if one of its quotes is not closed. It can start at any line, which a
 * streaming parser cannot, so that a stray quote costs only its own row.
 */
export function recordAt(text: string, from: number, delimiter: string): CsvRecord | null {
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

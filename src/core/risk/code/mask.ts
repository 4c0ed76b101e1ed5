/** Code with its comments dropped and each string literal replaced by its index, so that text cannot pass for a call. */
export interface Masked {
  code: string;
  /** The contents of the literals in a piece of the masked code, in order. */
  stringsIn(piece: string): string[];
}

/** `tokens` matches comments and literals. Every closing quote in it is optional, which keeps the scan linear. */
export function mask(source: string, tokens: RegExp): Masked {
  const strings: string[] = [];
  const code = source.replace(tokens, (token) => {
    const quote = /^("""|'''|["'`])/.exec(token)?.[0];
    if (!quote) return " ";
    const text = token.slice(quote.length, -quote.length).replace(/\\(["'\\])/g, "$1");
    return `"${strings.push(text) - 1}"`;
  });
  return {
    code,
    stringsIn: (piece) => [...piece.matchAll(/"(\d+)"/g)].map(([, index]) => strings[Number(index)] ?? ""),
  };
}

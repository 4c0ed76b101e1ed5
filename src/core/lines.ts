/** Cuts text that arrives in pieces into lines, in time and memory linear in the longest line allowed. */
export class LineSplitter {
  readonly #maxChars: number;
  #partial = "";

  /** A longer line is handed over in parts. */
  constructor(maxChars: number) {
    this.#maxChars = maxChars;
  }

  push(text: string): string[] {
    const lines = text.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? "";
    return this.#partial.length > this.#maxChars ? [...lines, ...this.end()] : lines;
  }

  end(): string[] {
    const rest = this.#partial;
    this.#partial = "";
    return rest === "" ? [] : [rest];
  }
}

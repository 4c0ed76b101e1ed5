import { closeSync, openSync, readSync, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { LineSplitter } from "../core/lines.ts";

const CHUNK_BYTES = 1024 * 1024;
const MAX_LINE_CHARS = 64 * 1024 * 1024;

/** Follows a file that another process appends to, and that need not exist yet. */
export class FileTail {
  readonly #file: string;
  readonly #decoder = new StringDecoder();
  readonly #splitter = new LineSplitter(MAX_LINE_CHARS);
  #offset = 0;
  #consumed = 0;

  constructor(file: string) {
    this.#file = file;
  }

  /** How many bytes the whole lines read so far hold. */
  get consumed(): number {
    return this.#consumed;
  }

  /** The lines completed since the last call. */
  *lines(chunkBytes: number = CHUNK_BYTES): Generator<string> {
    const size = statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
    if (size <= this.#offset) return;
    const buffer = Buffer.allocUnsafe(Math.min(chunkBytes, size - this.#offset));
    const descriptor = openSync(this.#file, "r");
    try {
      for (let bytes = 1; bytes > 0 && this.#offset < size; ) {
        bytes = readSync(descriptor, buffer, 0, buffer.length, this.#offset);
        const lastBreak = buffer.subarray(0, bytes).lastIndexOf("\n");
        if (lastBreak >= 0) this.#consumed = this.#offset + lastBreak + 1;
        this.#offset += bytes;
        yield* this.#splitter.push(this.#decoder.write(buffer.subarray(0, bytes)));
      }
    } finally {
      closeSync(descriptor);
    }
  }

  /** A last line that has no line break, for a reader that will not look again. */
  end(): string[] {
    return this.#splitter.end();
  }
}

import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { unreadable } from "../core/errors.ts";
import { LineSplitter } from "../core/lines.ts";

const MAX_LINE_CHARS = 256 * 1024 * 1024;

/** The lines of a file that are not blank, streamed. `-` is stdin, and a name ending in `.gz` is unpacked. */
export async function* readLines(file: string): AsyncGenerator<{ number: number; text: string }> {
  const source: Readable = file === "-" ? process.stdin : createReadStream(file);
  const bytes = file.endsWith(".gz") ? pipeline(source, createGunzip(), () => {}) : source;
  const decoder = new TextDecoder();
  const splitter = new LineSplitter(MAX_LINE_CHARS);
  let number = 0;
  const numbered = (lines: string[]): { number: number; text: string }[] =>
    lines.map((text) => ({ number: ++number, text })).filter(({ text }) => /\S/.test(text));
  try {
    for await (const chunk of bytes) yield* numbered(splitter.push(decoder.decode(chunk, { stream: true })));
  } catch (cause) {
    throw unreadable(file, cause);
  }
  yield* numbered(splitter.end());
}

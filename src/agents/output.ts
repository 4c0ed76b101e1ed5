import type { Exit } from "../core/machine.ts";
import { clipStart, oneLine } from "../core/text.ts";

export const MAX_ANSWER_CHARS = 1024 * 1024;

/** Keeps the end of an output of any length. */
export class OutputTail {
  readonly #maxChars: number;
  #text = "";

  constructor(maxChars: number) {
    this.#maxChars = maxChars;
  }

  add(line: string): void {
    this.#text += `${line}\n`;
    if (this.#text.length > this.#maxChars * 2) this.#text = clipStart(this.#text, this.#maxChars);
  }

  text(): string {
    return clipStart(this.#text.trimEnd(), this.#maxChars);
  }
}

export function describeExit(program: string, exit: Exit, lastWords: string): string {
  const how = exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`;
  return `\`${program}\` ${how}${lastWords ? `: ${oneLine(clipStart(lastWords, 500), 500)}` : "."}`;
}

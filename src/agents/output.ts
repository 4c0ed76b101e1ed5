import type { Exit } from "../core/machine.ts";
import { clipStart } from "../core/text.ts";
import type { Report } from "./agent.ts";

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

/** The outcome of a program that gave no account of its failure but its exit and the end of its stderr. */
export function failedExit([program = ""]: readonly string[], exit: Exit, stderr: OutputTail): Report["outcome"] {
  const text = stderr.text();
  const how = exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`;
  const reason = `\`${program}\` ${how}${text ? ":" : "."}`;
  return { type: "failed", reason, stderr: text, fault: { text } };
}

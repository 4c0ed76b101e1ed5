import type { Redactor } from "../../core/audit/redact.ts";
import { clip } from "../../core/text.ts";
import type { GuardInput } from "./commit.ts";

const MAX_LINE_CHARS = 8000;
const MAX_ENTRY_CHARS = 64_000;
const MAX_OUTPUT_CHARS = 4 * 1024 * 1024;

/** What was observed with nobody waiting for an answer. It goes into the store with the next commit. */
export class Backlog {
  #inputs: GuardInput[] = [];
  #outputChars = 0;
  #opened = false;
  readonly #redact: Redactor;

  constructor(redact: Redactor) {
    this.#redact = redact;
  }

  add(inputs: readonly GuardInput[]): void {
    for (const input of inputs) {
      if (input.type === "output") this.#addOutput(input.text);
      else this.#inputs.push(input);
    }
  }

  /** A run's first line names its limits, so notices from before the launch wait for it. */
  open(first: readonly GuardInput[] = []): void {
    this.#inputs.unshift(...first);
    this.#opened = true;
  }

  take(): GuardInput[] {
    if (!this.#opened) return [];
    const inputs = this.#inputs;
    this.#inputs = [];
    return inputs;
  }

  #addOutput(text: string): void {
    if (this.#outputChars > MAX_OUTPUT_CHARS) return;
    // A line that fits is redacted with the rest of its entry, when that is recorded.
    const line = text.length > MAX_LINE_CHARS ? clip(this.#redact(text), MAX_LINE_CHARS) : text;
    this.#outputChars += line.length + 1;
    const last = this.#inputs.at(-1);
    if (last?.type === "output" && last.text.length < MAX_ENTRY_CHARS) last.text += `\n${line}`;
    else this.#inputs.push({ type: "output", text: line });
    if (this.#outputChars > MAX_OUTPUT_CHARS) {
      this.#inputs.push({
        type: "notice",
        text: "Output past 4 MB is not logged. Its end is still kept as the answer.",
      });
    }
  }
}

import { MARK } from "./redact.ts";
import { KEY_BEGIN, KEY_END } from "./shapes.ts";

/** A line of a key may have a prefix, such as a container's name. Its last line may be short. */
const KEY_LINE = /[A-Za-z0-9+/]{32}|(^|\s)[A-Za-z0-9+/]{1,80}={1,2}$|^[A-Za-z0-9+/]*$|(Proc-Type|DEK-Info):/;

/** Hides private keys in one stream that arrives a line at a time. Taken alone, a line of a key looks like any other. */
export class KeyLineFilter {
  #isInKey = false;

  /** Takes one or more whole lines, and gives them as they may be shown. */
  pass(lines: string): string {
    if (!this.#isInKey && !KEY_BEGIN.test(lines)) return lines;
    return lines
      .split("\n")
      .map((line) => this.#passLine(line))
      .join("\n");
  }

  #passLine(line: string): string {
    const end = KEY_END.exec(line);
    if (this.#isInKey && end) {
      this.#isInKey = false;
      return MARK + this.#passLine(line.slice(end.index + end[0].length));
    }
    if (this.#isInKey && KEY_LINE.test(line.trim())) return MARK;
    // A key may be cut short, and then the output after it must not be lost.
    const begin = end ? null : KEY_BEGIN.exec(line);
    this.#isInKey = begin !== null;
    return begin ? line.slice(0, begin.index) + MARK : line;
  }
}

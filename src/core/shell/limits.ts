export const MAX_COMMAND_CHARS = 200_000;
export const MAX_NESTING = 32;

/** Loops, braces, variables and functions multiply a short text, so what it expands to has a limit of its own. */
const MAX_EXPANDED_CHARS = 4_000_000;
/** The least that any step costs, which bounds the number of steps. */
const STEP_CHARS = 40;

export const TOO_DEEP = `nests more than ${MAX_NESTING} levels deep`;

/** Its message completes "the command …". */
export class LimitExceeded extends Error {}

/** Bounds all work on one command, including the scripts inside it. */
export class Meter {
  #charsLeft = MAX_EXPANDED_CHARS;
  #depth = 0;

  spend(chars: number): void {
    this.#charsLeft -= STEP_CHARS + chars;
    if (this.#charsLeft < 0) throw new LimitExceeded(`expands to more than ${MAX_EXPANDED_CHARS} characters`);
  }

  /** Before parsing, since the parser reads the text once more for each substitution that is open. */
  admit(text: string): void {
    if (text.length > MAX_COMMAND_CHARS) throw new LimitExceeded(`is longer than ${MAX_COMMAND_CHARS} characters`);
    this.spend(text.length);
    let open = 0;
    for (const [bracket] of text.matchAll(/[$<>]\(|\$\{|[)}]/g)) {
      open = Math.max(0, open + (bracket.length > 1 ? 1 : -1));
      // This count cannot see quotes, so it leaves room; `nested` holds the exact limit.
      if (open > 2 * MAX_NESTING) throw new LimitExceeded(TOO_DEEP);
    }
  }

  nested<T>(work: () => T): T {
    if (this.#depth >= MAX_NESTING) throw new LimitExceeded(TOO_DEEP);
    this.#depth++;
    try {
      return work();
    } finally {
      this.#depth--;
    }
  }
}

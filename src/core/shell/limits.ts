export const MAX_COMMAND_CHARS = 200_000;
export const MAX_NESTING = 32;

/** Loops, braces, variables and functions multiply a short text, so what it expands to has a limit of its own. */
const MAX_EXPANDED_CHARS = 4_000_000;
/** The least that any step costs, which bounds the number of steps. */
const STEP_CHARS = 40;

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

  nested<T>(work: () => T): T {
    if (++this.#depth > MAX_NESTING) throw new LimitExceeded(`nests more than ${MAX_NESTING} levels deep`);
    const result = work();
    this.#depth--;
    return result;
  }
}

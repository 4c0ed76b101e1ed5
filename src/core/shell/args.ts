import { memoize } from "../memoize.ts";
import { UNKNOWN } from "./text.ts";

/** How a program reads its arguments. Lists of options are written `-o|--output`. */
export interface Syntax {
  /** Options that take a value. */
  valued?: string;
  /** Short options whose value is optional and must touch them, as in `sed -i.bak`. */
  attached?: string;
  /** Options end at this operand, counted from 0: what follows belongs to another command. */
  optionsEndAt?: number;
  /** A long option may be cut short, as in `git reset --har`. */
  abbreviates?: boolean;
}

const namesIn = memoize((list: string): ReadonlySet<string> => new Set(list.split("|")));

/** The arguments of one program, sorted into options and operands. */
export class Args {
  readonly words: readonly string[];
  readonly operands: string[] = [];
  readonly #positions: number[] = [];
  readonly #options: [name: string, value: string][] = [];
  readonly #syntax: Syntax;

  constructor(words: readonly string[], syntax: Syntax = {}) {
    this.words = words;
    this.#syntax = syntax;
    let optionsEnded = false;
    for (let at = 0; at < words.length; at++) {
      const word = words[at] ?? "";
      if (!optionsEnded && word === "--") optionsEnded = true;
      else if (!optionsEnded && word.length > 1 && word.startsWith("-")) at += this.#option(word, words[at + 1]);
      else {
        optionsEnded ||= this.operands.length === syntax.optionsEndAt;
        this.operands.push(word);
        this.#positions.push(at);
      }
    }
  }

  /** `--dry-run=false` and `--dry-run=none` count as absent. */
  has(names: string): boolean {
    return this.values(names).some((value) => value !== "false" && value !== "none");
  }

  /** One for each time that any of the options is given. */
  values(names: string): string[] {
    const wanted = namesIn(names);
    const abbreviates = (name: string) =>
      this.#syntax.abbreviates && name.startsWith("--") && [...wanted].some((full) => full.startsWith(name));
    return this.#options.filter(([name]) => wanted.has(name) || abbreviates(name)).map(([, value]) => value);
  }

  /** The words from the given operand on, options included. */
  from(operand: number): readonly string[] {
    return this.words.slice(this.#positions[operand] ?? this.words.length);
  }

  /** The words after the given operand, options included. */
  after(operand: number): readonly string[] {
    return this.from(operand).slice(1);
  }

  /** The words after the first `--`. Null if there is none. */
  afterDashes(): readonly string[] | null {
    const dashes = this.words.indexOf("--");
    return dashes < 0 ? null : this.words.slice(dashes + 1);
  }

  /** Returns how many further words the option took. */
  #option(word: string, next = UNKNOWN): 0 | 1 {
    const valued = namesIn(this.#syntax.valued ?? "");
    if (valued.has(word)) {
      this.#options.push([word, next]);
      return 1;
    }
    const equals = word.indexOf("=");
    // Some programs give long options one dash, so a cluster is also kept whole.
    this.#options.push(equals < 0 ? [word, UNKNOWN] : [word.slice(0, equals), word.slice(equals + 1)]);
    if (word.startsWith("--") || word.length === 2 || equals === 2) return 0;
    for (let at = 1; at < word.length; at++) {
      const name = `-${word[at]}`;
      const takesRest = valued.has(name) || namesIn(this.#syntax.attached ?? "").has(name);
      const takesNext = valued.has(name) && at === word.length - 1;
      this.#options.push([name, takesNext ? next : takesRest ? word.slice(at + 1) : UNKNOWN]);
      if (takesRest) return takesNext ? 1 : 0;
    }
    return 0;
  }
}

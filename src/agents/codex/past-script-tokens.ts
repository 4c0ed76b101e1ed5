// Splits the JavaScript of an `exec` script into tokens, so that strings and comments are never taken for code.

export type Token =
  /** A name, a keyword or a number. */
  | { type: "word"; text: string }
  /** An operator or other punctuation. */
  | { type: "mark"; text: string }
  /** `raw` is as written, without the quotes. */
  | { type: "string"; raw: string }
  /** Raw text, with the tokens of each `${…}` in between. */
  | { type: "template"; parts: (string | Token[])[] }
  | { type: "regex" }
  /** What a pair of brackets holds. */
  | { type: "group"; bracket: string; tokens: Token[] };

const CLOSERS: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}" };
const MAX_DEPTH = 100;

const SPACE_OR_COMMENT = /\s+|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/y;
const WORD = /[\p{ID_Continue}$]+/uy;
const MARK = /=>|\?\.|\.\.\.|[=!]==?|[-+*/<>|&?]{1,2}=|[\s\S]/y;
const REGEX = /\/(?:[^\\/[\n]|\\.|\[(?:[^\\\]\n]|\\.){0,200}\]){1,500}\/[a-z]*/y;
const ESCAPE = /\\(?:u\{([\da-f]{1,6})\}|u([\da-f]{4})|x([\da-f]{2})|(\r\n|[\s\S]))/gi;
const ESCAPED: Readonly<Record<string, string>> = {
  n: "\n",
  r: "\r",
  t: "\t",
  b: "\b",
  f: "\f",
  v: "\v",
  0: "\0",
  "\n": "",
  "\r\n": "",
};

/** Null if a string or a bracket is left open, or brackets are nested too deeply. */
export function tokensOf(script: string): Token[] | null {
  return new Tokenizer(script).until(undefined, 0);
}

/** The value of a string as JavaScript reads it. */
export function unescaped(raw: string): string {
  return raw.replace(ESCAPE, (whole, long?: string, short?: string, byte?: string, char = "") => {
    const hex = long ?? short ?? byte;
    if (hex === undefined) return ESCAPED[char] ?? char;
    const code = Number.parseInt(hex, 16);
    return code <= 0x10ffff ? String.fromCodePoint(code) : whole;
  });
}

/** Whether the token is this word or this mark. */
export function is(token: Token | undefined, text: string): boolean {
  return token !== undefined && "text" in token && token.text === text;
}

/** What the token holds, if it is a group in this kind of bracket. */
export function inside(token: Token | undefined, bracket: string): Token[] | undefined {
  return token?.type === "group" && token.bracket === bracket ? token.tokens : undefined;
}

/** Empty pieces are left out, such as the one after a trailing comma. */
export function splitAt(tokens: readonly Token[], mark: string): Token[][] {
  const pieces: Token[][] = [[]];
  for (const token of tokens) {
    if (is(token, mark)) pieces.push([]);
    else pieces.at(-1)?.push(token);
  }
  return pieces.filter((piece) => piece.length > 0);
}

class Tokenizer {
  readonly #script: string;
  #at = 0;

  constructor(script: string) {
    this.#script = script;
  }

  /** Reads past `closer`, or to the end of the script if that is undefined. */
  until(closer: string | undefined, depth: number): Token[] | null {
    if (depth > MAX_DEPTH) return null;
    const tokens: Token[] = [];
    for (;;) {
      if (this.#match(SPACE_OR_COMMENT)) continue;
      const char = this.#script[this.#at];
      if (char === closer) {
        this.#at++;
        return tokens;
      }
      if (char === undefined || ")]}".includes(char)) return null;
      const token = this.#token(char, tokens.at(-1), depth);
      if (!token) return null;
      tokens.push(token);
    }
  }

  #token(char: string, previous: Token | undefined, depth: number): Token | null {
    if (char === '"' || char === "'") return this.#string(char);
    if (char === "`") return this.#template(depth);
    const closer = CLOSERS[char];
    if (closer) {
      this.#at++;
      const tokens = this.until(closer, depth + 1);
      return tokens && { type: "group", bracket: char, tokens };
    }
    // After a value, a slash divides. Anywhere else it starts a regular expression, which may hold quotes.
    const expectsValue = previous === undefined || previous.type === "mark" || is(previous, "return");
    if (char === "/" && expectsValue && this.#match(REGEX)) return { type: "regex" };
    const word = this.#match(WORD);
    return word ? { type: "word", text: word } : { type: "mark", text: this.#match(MARK) };
  }

  #string(quote: string): Token | null {
    this.#at++;
    const raw = this.#rawUntil([quote]);
    this.#at++;
    return raw === null ? null : { type: "string", raw };
  }

  #template(depth: number): Token | null {
    const parts: (string | Token[])[] = [];
    this.#at++;
    for (;;) {
      const raw = this.#rawUntil(["`", "${"]);
      if (raw === null) return null;
      parts.push(raw);
      if (this.#script[this.#at++] === "`") return { type: "template", parts };
      this.#at++;
      const tokens = this.until("}", depth + 1);
      if (!tokens) return null;
      parts.push(tokens);
    }
  }

  /** Stops before the first of `ends` that is not escaped. */
  #rawUntil(ends: readonly string[]): string | null {
    const start = this.#at;
    while (this.#at < this.#script.length) {
      if (ends.some((end) => this.#script.startsWith(end, this.#at))) return this.#script.slice(start, this.#at);
      this.#at += this.#script[this.#at] === "\\" ? 2 : 1;
    }
    return null;
  }

  /** Moves past a match and returns it. Empty if there is none. */
  #match(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const text = pattern.exec(this.#script)?.[0] ?? "";
    this.#at += text.length;
    return text;
  }
}

import type { Meter } from "./limits.ts";
import { outputOfCmdlet } from "./powershell-output.ts";
import type { Scope } from "./scope.ts";
import { FOREIGN, linesOf, SECRET, UNKNOWN } from "./text.ts";
import { fromWindowsPath, type WindowsCommand, windowsVariable } from "./windows-paths.ts";

/**
 * Every command that PowerShell text could run, in order, taking every branch and running nothing. A call of a method
 * is a command too: `[IO.File]::Delete("a")` has the words `[io.file]::delete` and `a`. Throws `LimitExceeded`.
 */
export function readPowerShell(text: string, scope: Scope, meter: Meter): WindowsCommand[] {
  meter.admit(text);
  const reader = new PowerShellReader(text, scope, meter);
  reader.readStatements(null);
  return reader.commands;
}

/** One word. A value of several lines stands for a list. */
interface Token {
  value: string;
  /** The word starts as plain text, so it can name a command. A string or a variable is only a value. */
  isBare: boolean;
}

// All of these are sticky: they match only at the reader's position.
const BLANKS = /(?:[^\S\n]|`\r?\n|,|<#[\s\S]*?(?:#>|$)|#[^\n]*)+/y;
const SEPARATOR = /&&|\|\||[;\n]/y;
const PIPE = /\|(?!\|)\s*/y;
const REDIRECTION = /[1-6*]?>>?(&[12])?/y;
const ASSIGNMENT = /(?:\[[\w.[\]]{1,80}\] ?)?\$((?:\w+:)?\w+)(?: ?([-+*/]?)=(?!=)| in\b)/iy;
const TABLE_KEY = /[\w'"-]{1,200}[ \t]*=/y;
const VARIABLE = /\$(?:\{([^}]{0,200})\}|((?:(?:env|script|global|local|using):)?\w+))/iy;
const STATIC_MEMBER = /\[([\w.]{1,200})\]::(\w+)/y;
const CAST = /\[[\w.]{1,200}(\[\])?\](?=[$('"@])/y;
const MEMBER = /\.(\w+)/y;
const BARE_TEXT = /[^\s;|&(){},>'"`$]+/y;
const QUOTED_TEXT = /[^"`$]+/y;
const SINGLE_QUOTED = /'((?:[^']|'')*)'?/y;
const HERE_STRING = /@(['"])\r?\n([\s\S]*?)(?:\r?\n\1@|$)/y;
const ESCAPE = /`([\s\S]?)/y;

/** These are followed by conditions and blocks, whose commands are read like any others. */
const BLOCK_KEYWORD =
  /^(if|elseif|else|for|foreach|while|do|until|switch|try|catch|finally|function|filter|param|begin|process|end|trap)$/i;
const LEADING_KEYWORD = /(return|throw)\s/iy;
const CHANGES_FOLDER = /^(set-location|sl|cd|chdir|push-location|pushd)$/i;
const NAMES_SAME_FILE = /^(fullname|path|pspath|trim|tostring)$/i;

class PowerShellReader {
  readonly commands: WindowsCommand[] = [];
  readonly #text: string;
  readonly #meter: Meter;
  #scope: Scope;
  #at = 0;

  constructor(text: string, scope: Scope, meter: Meter) {
    // PowerShell takes curly quotes and long dashes for plain quotes and dashes.
    this.#text = text
      .replace(/[\u2018-\u201B]/g, "'")
      .replace(/[\u201C-\u201E]/g, '"')
      .replace(/[\u2013-\u2015]/g, "-");
    this.#scope = scope;
    this.#meter = meter;
  }

  /** Reads up to and including the closing bracket, and returns the values of the statements. */
  readStatements(closing: ")" | "}" | null, isTable = false): string[] {
    const values: string[] = [];
    while (this.#at < this.#text.length) {
      this.#meter.spend(0);
      if (this.#take(BLANKS) || this.#take(SEPARATOR)) continue;
      const start = this.#at;
      if (this.#text[start] === closing) {
        this.#at++;
        break;
      }
      if (isTable) this.#take(TABLE_KEY);
      for (const value of this.#statement()) values.push(value);
      // A stray bracket or operator is skipped, so that what follows it is still judged.
      if (this.#at === start) this.#at++;
    }
    return values;
  }

  #statement(): string[] {
    this.#take(LEADING_KEYWORD);
    const assignment = this.#take(ASSIGNMENT);
    let values = this.#command(null);
    while (this.#take(PIPE)) values = this.#command(values.join("\n"));
    if (!assignment) return values;
    const [, name = "", operator] = assignment;
    this.#setVariable(name, operator ? UNKNOWN : values.join("\n"));
    return [];
  }

  #command(piped: string | null): string[] {
    // In a block of this command, `$_` is each item that is piped in.
    if (piped !== null) this.#setVariable("_", piped);
    this.#take(BLANKS);
    const isCalled = this.#take(/&(?!&)|\.(?=\s)/y) !== null;
    const { tokens, outputs } = this.#tokens();
    const [first] = tokens;
    const words = tokens.flatMap(({ value }) => (value.includes("\n") && !isText(value) ? linesOf(value) : [value]));
    const isCommand = first !== undefined && (isCalled || (first.isBare && !/^[-!\d[]+[\d.]*$|^-/.test(first.value)));
    if (!isCommand || BLOCK_KEYWORD.test(first.value)) {
      // Setting a property can change a file, as in `(Get-Item a).IsReadOnly = $true`.
      const setsProperty = tokens.some(({ value, isBare }) =>
        isBare ? value.includes("=") : value.includes(`${UNKNOWN}=`),
      );
      this.#emit(setsProperty ? [".set", ...words] : [], null, outputs);
      const hasOperator = tokens.some(({ isBare }) => isBare);
      return hasOperator ? [unknownFrom(words)] : words;
    }
    this.#emit(words, piped, outputs);
    if (CHANGES_FOLDER.test(first.value)) {
      const folder = words.slice(1).find((word) => !word.startsWith("-")) ?? "~";
      this.#scope = this.#scope.cd(fromWindowsPath(folder, this.#scope));
    }
    if (/^(pop-location|popd)$/i.test(first.value)) this.#scope = this.#scope.returnTo(UNKNOWN);
    return [outputOfCmdlet(words, piped, this.#scope)];
  }

  #tokens(): { tokens: Token[]; outputs: string[] } {
    const tokens: Token[] = [];
    const outputs: string[] = [];
    for (;;) {
      this.#take(BLANKS);
      const redirection = this.#take(REDIRECTION);
      if (redirection?.[1]) continue;
      if (redirection) this.#take(BLANKS);
      const isBlock = this.#text[this.#at] === "{";
      const token = this.#token();
      if (!token) break;
      if (redirection) outputs.push(token.value);
      else tokens.push(token);
      // A statement such as `if` needs no separator after its block.
      if (isBlock && BLOCK_KEYWORD.test(tokens[0]?.value ?? "")) break;
    }
    return { tokens, outputs };
  }

  #token(): Token | null {
    this.#meter.spend(0);
    const start = this.#at;
    if (this.#take(/@\{/y)) {
      const entries = this.#meter.nested(() => this.readStatements("}", true));
      return { value: unknownFrom(entries), isBare: false };
    }
    if (this.#take(/\{/y)) {
      const before = this.#scope;
      this.#nested("}");
      // The block may run any number of times, or not at all.
      this.#meter.spend(before.size + this.#scope.size);
      this.#scope = before.merge(this.#scope);
      return { value: UNKNOWN, isBare: false };
    }
    this.#take(CAST);
    const expression = this.#expression();
    let value = expression === null ? "" : this.#members(expression);
    for (let piece = this.#piece(); piece !== null; piece = this.#piece()) value += piece;
    this.#meter.spend(value.length);
    return this.#at === start ? null : { value, isBare: expression === null };
  }

  /** A value that members and methods may follow. */
  #expression(): string | null {
    if (this.#take(/[$@]?\(/y)) return this.#nested(")").join("\n");
    const hereString = this.#take(HERE_STRING);
    if (hereString) return hereString[1] === "'" ? (hereString[2] ?? "") : this.#expandHereString(hereString[2] ?? "");
    const member = this.#take(STATIC_MEMBER);
    if (member) {
      const name = `[${member[1]?.replace(/^system\./i, "")}]::${member[2]}`.toLowerCase();
      return this.#take(/\(/y) ? this.#callMethod([name]) : UNKNOWN;
    }
    return this.#variable() ?? this.#string();
  }

  #members(receiver: string): string {
    let value = receiver;
    for (let member = this.#take(MEMBER); member; member = this.#take(MEMBER)) {
      const name = (member[1] ?? "").toLowerCase();
      const result = this.#take(/\(/y) ? this.#callMethod([`.${name}`, value]) : unknownFrom([value]);
      if (!NAMES_SAME_FILE.test(name)) value = result;
    }
    return value;
  }

  #callMethod(start: readonly string[]): string {
    const words = [...start, ...this.#nested(")")];
    this.#emit(words, null, []);
    return outputOfCmdlet(words, null, this.#scope);
  }

  /** One more piece of a word. */
  #piece(): string | null {
    if (this.#take(/\$\(/y)) return this.#nested(")").join(" ");
    return (
      this.#take(BARE_TEXT)?.[0] ??
      this.#take(ESCAPE)?.[1] ??
      this.#variable() ??
      this.#string() ??
      this.#take(/\$/y)?.[0] ??
      null
    );
  }

  #string(): string | null {
    const single = this.#take(SINGLE_QUOTED);
    if (single) return (single[1] ?? "").replaceAll("''", "'");
    if (!this.#take(/"/y)) return null;
    let value = "";
    while (this.#at < this.#text.length && !this.#take(/"(?!")/y)) value += this.#quotedPiece();
    return value;
  }

  #quotedPiece(): string {
    this.#meter.spend(0);
    if (this.#take(/""/y)) return '"';
    if (this.#take(/\$\(/y)) return this.#nested(")").join(" ");
    const escaped = this.#take(ESCAPE)?.[1];
    if (escaped !== undefined) return escaped === "n" ? "\n" : escaped;
    return this.#variable() ?? this.#take(QUOTED_TEXT)?.[0] ?? this.#text.charAt(this.#at++);
  }

  #expandHereString(body: string): string {
    const inner = new PowerShellReader(body, this.#scope, this.#meter);
    let value = "";
    this.#meter.nested(() => {
      while (inner.#at < body.length) value += inner.#quotedPiece();
    });
    for (const command of inner.commands) this.commands.push(command);
    return value;
  }

  #variable(): string | null {
    const match = this.#take(VARIABLE);
    if (!match) return null;
    const name = (match[1] ?? match[2] ?? "").toLowerCase();
    const value = this.#valueOf(name === "psitem" ? "_" : name);
    this.#meter.spend(value.length);
    return value;
  }

  #valueOf(name: string): string {
    if (name === "null") return "";
    if (name === "true" || name === "false") return name;
    if (name === "home" || name === "pwd") return this.#scope.get(name.toUpperCase());
    return name.startsWith("env:") ? windowsVariable(name.slice(4), this.#scope) : this.#scope.get(`$${name}`);
  }

  #setVariable(name: string, value: string): void {
    this.#meter.spend(this.#scope.size + value.length);
    const isExported = /^env:/i.test(name);
    const key = isExported ? name.slice(4).toUpperCase() : `$${name.toLowerCase()}`;
    this.#scope = this.#scope.set(key, value, isExported);
  }

  #nested(closing: ")" | "}"): string[] {
    return this.#meter.nested(() => this.readStatements(closing));
  }

  #emit(words: readonly string[], piped: string | null, outputs: readonly string[]): void {
    if (words.length > 0 || outputs.length > 0) this.commands.push({ words, scope: this.#scope, piped, outputs });
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }
}

/** Lines with blanks in them are a text, such as a commit message or a query, rather than a list of names. */
function isText(value: string): boolean {
  return value.includes(" ");
}

/** An unknown value that is still known to come from a download or from a file of secrets, if its parts do. */
function unknownFrom(parts: readonly string[]): string {
  return [FOREIGN, SECRET].find((marker) => parts.some((part) => part.includes(marker))) ?? UNKNOWN;
}

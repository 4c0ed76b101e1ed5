import type { Env } from "../machine.ts";
import { findLikelySecrets, findTokens, type Span } from "./shapes.ts";
import { isTelling, isWeak, secretsInEnvironment } from "./variables.ts";

export const MARK = "[redacted]";

/** Belay marks each of its cuts with this, and so do some agents when they shorten a tool's output. */
const CUT_MARK = "…";
const MIN_FRAGMENT_CHARS = 4;
const MIN_LINE_CHARS = 16;
const WORD_WITHOUT_SHELL_SYNTAX = /[^\s;&|<>()`$'"\\]+/g;

/** The fields of Belay's records that hold its own ids and fixed words, which programs compare. */
const OWN_FIELDS = new Set(
  `type kind state cause ending of class code signal grade risk verdict via what lane role model job parent child
  request digest before after branch commit key signature`.split(/\s+/),
);

export type Redactor = (text: string) => string;

/** The secret values that are known so far, and the ways to hide them. A value is never forgotten. */
export class Secrets {
  readonly #strong = new Set<string>();
  /** These are hidden only where they stand alone, and not inside a longer word, a path or an id. */
  readonly #weak = new Set<string>();

  constructor(values: readonly string[] = []) {
    this.learn(values);
  }

  learn(values: readonly string[]): void {
    for (const value of values.map((each) => each.trim()).filter(isTelling)) {
      if (isWeak(value)) this.#weak.add(value);
      else for (const spelling of spellingsOf(value)) this.#strong.add(spelling);
    }
  }

  /** A copy that also knows `values`. What the copy learns later stays with the copy. */
  including(values: readonly string[]): Secrets {
    const copy = new Secrets(values);
    for (const value of this.#strong) copy.#strong.add(value);
    for (const value of this.#weak) copy.#weak.add(value);
    return copy;
  }

  /** For records and messages. Hides known values, tokens, and whatever stands where a secret usually does. */
  readonly redact: Redactor = (text) => hide(text, this.#findAll(text));

  /** For an agent's answer, which may be code or data that a program reads. It makes no guesses. */
  readonly redactAnswer: Redactor = (text) => hide(text, this.#findCertain(text));

  /** For the content of files. Hides known values and nothing else. */
  readonly redactValues: Redactor = (text) => hide(text, this.#findValues(text));

  /**
   * For an action that a person is asked to approve. An agent can make any text look secret, by writing it to `.env`
   * or after `TOKEN=`. So spaces and shell syntax stay visible, and no second command can hide behind one mark.
   */
  readonly redactAction: Redactor = (text) =>
    hide(
      text,
      this.#findAll(text).flatMap((span) => wordsWithin(span, text)),
    );

  /** The known values that occur in a JSON value. Stored beside it, they let another process redact it. */
  foundIn(value: unknown): string[] {
    const found = new Set<string>();
    redactJson(value, (text) => {
      for (const { start, end } of [...this.#findValues(text), ...this.#findFragments(text)])
        found.add(text.slice(start, end));
      return text;
    });
    return [...found];
  }

  #findAll(text: string): Span[] {
    return [...this.#findCertain(text), ...findLikelySecrets(text)];
  }

  #findCertain(text: string): Span[] {
    return [...this.#findValues(text), ...this.#findFragments(text), ...findTokens(text)];
  }

  #findValues(text: string): Span[] {
    const strong = [...this.#strong].flatMap((value) => occurrences(value, text));
    const weak = [...this.#weak].flatMap((value) => occurrences(value, text));
    return [...strong, ...weak.filter((span) => standsAlone(span, text))];
  }

  /** What is left of a value on either side of a cut that was made before the value was known here. */
  #findFragments(text: string): Span[] {
    if (!text.includes(CUT_MARK)) return [];
    return [...this.#strong].flatMap((value) => [...startsBeforeCuts(value, text), ...endsAfterCuts(value, text)]);
  }
}

/** A value may be printed inside JSON or an address, and one of several lines may arrive a line at a time. */
function spellingsOf(value: string): string[] {
  const lines = value.split(/\r?\n|\\n/).map((line) => line.trim());
  const ownLines = lines.filter((line) => line.length >= MIN_LINE_CHARS && !line.startsWith("-----"));
  const inJson = JSON.stringify(value).slice(1, -1);
  // Half of a surrogate pair has no encoding.
  const inAddress = encodeURIComponent(value.replace(/[\uD800-\uDFFF]/g, ""));
  return [value, inJson, inAddress, ...ownLines].filter(isTelling);
}

function occurrences(part: string, text: string): Span[] {
  const spans: Span[] = [];
  for (let start = text.indexOf(part); start >= 0; start = text.indexOf(part, start + 1))
    spans.push({ start, end: start + part.length });
  return spans;
}

function standsAlone({ start, end }: Span, text: string): boolean {
  const before = text.slice(Math.max(0, start - 2), start);
  const after = text.slice(end, end + 2);
  return !/([\w/-]|\w\.)$/.test(before) && !/^([\w/-]|\.\w)/.test(after);
}

function wordsWithin({ start, end }: Span, text: string): Span[] {
  const words = [...text.slice(start, end).matchAll(WORD_WITHOUT_SHELL_SYNTAX)];
  return words.map(({ 0: word, index }) => ({ start: start + index, end: start + index + word.length }));
}

function startsBeforeCuts(value: string, text: string): Span[] {
  return occurrences(value.slice(0, MIN_FRAGMENT_CHARS), text).flatMap(({ start }) => {
    const following = text.slice(start, start + value.length);
    const cut = following.indexOf(CUT_MARK);
    return cut > 0 && value.startsWith(following.slice(0, cut)) ? [{ start, end: start + cut }] : [];
  });
}

function endsAfterCuts(value: string, text: string): Span[] {
  return occurrences(value.slice(-MIN_FRAGMENT_CHARS), text).flatMap(({ end }) => {
    const preceding = text.slice(Math.max(0, end - value.length), end);
    const cut = preceding.lastIndexOf(CUT_MARK);
    const fragment = preceding.slice(cut + 1);
    return cut >= 0 && fragment !== "" && value.endsWith(fragment) ? [{ start: end - fragment.length, end }] : [];
  });
}

/** Spans that overlap become one mark, so that hiding one secret never leaves a part of another. */
function hide(text: string, spans: readonly Span[]): string {
  let shown = "";
  let position = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (start >= position) shown += text.slice(position, start) + MARK;
    position = Math.max(position, end);
  }
  return shown + text.slice(position);
}

/** For a command that has an environment, but no job. */
export function redactor(env: Env): Redactor {
  return new Secrets(secretsInEnvironment(env)).redact;
}

/** Redacts every string within a JSON value. */
export function redactJson<T>(value: T, redact: Redactor): T {
  return replaceStrings(value, (_field, text) => redact(text));
}

/** The same for one of Belay's own records. Its ids and fixed words stay, even if a password happens to equal one. */
export function redactRecord<T>(record: T, redact: Redactor): T {
  return replaceStrings(record, (field, text) => (OWN_FIELDS.has(field) ? text : redact(text)));
}

function replaceStrings<T>(value: T, replace: (field: string, text: string) => string): T {
  const json = JSON.stringify(value, (field, item: unknown) =>
    typeof item === "string" ? replace(field, item) : item,
  );
  return json === undefined ? value : JSON.parse(json);
}

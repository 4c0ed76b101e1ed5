import { isObject } from "../../core/json.ts";
import { inside, is, splitAt, type Token, unescaped } from "./past-script-tokens.ts";

// Works out the values that a script spells out. Nothing is executed, and `undefined` stands for any other value.

/** The constants that are known at some point of a script. */
export type Constants = Map<string, unknown>;

/** Constants that are built from one another could otherwise double in size with every line. */
const MAX_TEXT_CHARS = 4 * 1024 * 1024;
const KEYWORDS = new Map<string, unknown>([
  ["true", true],
  ["false", false],
  ["null", null],
]);

export function literalOf(expression: readonly Token[], constants: Constants): unknown {
  const terms = splitAt(expression, "+").map((term) => termOf(term, constants));
  if (terms.length === 1) return terms[0];
  // A sum is text only if it starts with text.
  return typeof terms[0] === "string" ? joined(terms, "") : undefined;
}

/** Gives a value to the names in a pattern such as `cmd`, `[label, cmd]` or `{ cmd }`. */
export function assign(pattern: Token | undefined, value: unknown, constants: Constants): void {
  if (pattern?.type === "word") constants.set(pattern.text, value);
  if (pattern?.type !== "group") return;
  if (pattern.bracket === "[") {
    let position = 0;
    for (const token of pattern.tokens) {
      if (is(token, ",")) position++;
      else if (token.type === "mark") position = Number.NaN;
      else assign(token, Array.isArray(value) ? value[position] : undefined, constants);
    }
    return;
  }
  for (const [key, colon, target] of splitAt(pattern.tokens, ","))
    assign(is(colon, ":") ? target : key, fieldOf(value, keyOf(key)), constants);
}

/** A value, followed by any number of `.field`, `[index]` and `.join(…)`. */
function termOf(tokens: readonly Token[], constants: Constants): unknown {
  const [first, , third, fourth] = tokens;
  if (tokens.length === 4 && is(first, "String") && is(third, "raw") && fourth?.type === "template")
    return templateOf(fourth.parts, constants, (raw) => raw);

  let value = first && simpleValueOf(first, constants);
  for (let at = 1; at < tokens.length && value !== undefined; ) {
    const index = inside(tokens[at], "[");
    const args = inside(tokens[at + 2], "(");
    if (index) {
      value = fieldOf(value, literalOf(index, constants));
      at += 1;
    } else if (!is(tokens[at], ".")) {
      return undefined;
    } else if (args) {
      const separator = args.length === 0 ? "," : literalOf(args, constants);
      if (!is(tokens[at + 1], "join") || !Array.isArray(value) || typeof separator !== "string") return undefined;
      value = joined(value, separator);
      at += 3;
    } else {
      value = fieldOf(value, keyOf(tokens[at + 1]));
      at += 2;
    }
  }
  return value;
}

function simpleValueOf(token: Token, constants: Constants): unknown {
  if (token.type === "string") return unescaped(token.raw);
  if (token.type === "template") return templateOf(token.parts, constants, unescaped);
  if (token.type === "word") {
    if (/^\d[\d_]*$/.test(token.text)) return Number(token.text.replaceAll("_", ""));
    return KEYWORDS.has(token.text) ? KEYWORDS.get(token.text) : constants.get(token.text);
  }
  if (token.type !== "group") return undefined;
  if (token.bracket === "(") return literalOf(token.tokens, constants);
  const items = splitAt(token.tokens, ",");
  return token.bracket === "[" ? items.map((item) => literalOf(item, constants)) : objectFrom(items, constants);
}

function objectFrom(fields: readonly Token[][], constants: Constants): unknown {
  const entries: [string, unknown][] = [];
  for (const field of fields) {
    const [first, second] = field;
    const key = keyOf(first);
    if (key !== undefined) {
      entries.push([key, literalOf(is(second, ":") ? field.slice(2) : field, constants)]);
      continue;
    }
    // A spread or a computed key that is not known could replace any of the fields before it.
    const spread = is(first, "...") ? literalOf(field.slice(1), constants) : undefined;
    if (!isObject(spread)) return undefined;
    entries.push(...Object.entries(spread));
  }
  return Object.fromEntries(entries);
}

function templateOf(
  parts: readonly (string | Token[])[],
  constants: Constants,
  read: (raw: string) => string,
): unknown {
  const values = parts.map((part) => (typeof part === "string" ? read(part) : literalOf(part, constants)));
  return joined(values, "");
}

function joined(values: readonly unknown[], separator: string): string | undefined {
  if (!values.every((value) => typeof value === "string" || typeof value === "number")) return undefined;
  const length = values.reduce<number>((sum, value) => sum + String(value).length + separator.length, 0);
  return length <= MAX_TEXT_CHARS ? values.join(separator) : undefined;
}

function keyOf(token: Token | undefined): string | undefined {
  if (token?.type === "string") return unescaped(token.raw);
  return token?.type === "word" ? token.text : undefined;
}

function fieldOf(value: unknown, key: unknown): unknown {
  if (typeof value !== "object" || value === null) return undefined;
  if (typeof key !== "string" && typeof key !== "number") return undefined;
  return Object.getOwnPropertyDescriptor(value, key)?.value;
}

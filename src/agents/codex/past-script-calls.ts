import { inside, is, splitAt, type Token, tokensOf } from "./past-script-tokens.ts";
import { assign, type Constants, literalOf } from "./past-script-values.ts";

/** One use of `tools.NAME(…)` in a script. What the script only works out as it runs is undefined. */
export interface ScriptCall {
  name: string | undefined;
  argument: unknown;
}

/** Loops inside loops multiply. Once this many rounds have been read, a loop's body is read only once. */
const MAX_ROUNDS = 500;
const DECLARATIONS = ["const", "let", "var"];
/** These words are not values, and one follows them. */
const OPERATORS = ["await", "return", "async", "new", "typeof", "void", "in", "instanceof"];
const LIST_CHANGES = ["push", "unshift", "pop", "shift", "splice", "sort", "reverse"];

/** The tool calls that a script spells out, in order. Null if the script cannot be read as JavaScript. */
export function callsIn(script: string): ScriptCall[] | null {
  const tokens = tokensOf(script);
  if (!tokens) return null;
  const finder = new CallFinder(changedNames(tokens));
  finder.read(tokens, new Map());
  return finder.calls;
}

class CallFinder {
  readonly calls: ScriptCall[] = [];
  readonly #changed: ReadonlySet<string>;
  #roundsLeft = MAX_ROUNDS;

  constructor(changed: ReadonlySet<string>) {
    this.#changed = changed;
  }

  read(tokens: readonly Token[], outer: Constants): void {
    const constants = new Map(outer);
    for (let at = 0; at < tokens.length; at++) {
      const token = tokens[at];
      if (startsDeclaration(tokens, at)) this.#declare(tokens, at, constants);
      else if (is(token, "for")) at = this.#forLoop(tokens, at, constants);
      else if (is(token, "map") || is(token, "forEach")) at = this.#listMethod(tokens, at, constants);
      else if (is(token, "tools") && !is(tokens[at - 1], ".")) at = this.#toolCall(tokens, at, constants);
      else if (is(token, "=>")) forget(parametersOf(tokens[at - 1]), constants);
      else if (is(token, "function")) forget(inside(tokens[at + 1], "(") ?? inside(tokens[at + 2], "("), constants);
      else for (const inner of nestedIn(token)) this.read(inner, constants);
    }
  }

  #declare(tokens: readonly Token[], at: number, constants: Constants): void {
    const expression = is(tokens[at + 2], "=") ? tokens.slice(at + 3, expressionEnd(tokens, at + 3)) : [];
    const pattern = tokens[at + 1];
    const changes = pattern?.type === "word" && this.#changed.has(pattern.text);
    assign(pattern, changes ? undefined : literalOf(expression, constants), constants);
  }

  // Each of the next three returns the position of the last token that it has dealt with.

  /** `for (const cmd of LIST) BODY` */
  #forLoop(tokens: readonly Token[], at: number, constants: Constants): number {
    const [, pattern, of, ...list] = inside(tokens[at + 1], "(") ?? [];
    if (!is(of, "of")) return at;
    const end = inside(tokens[at + 2], "{") ? at + 3 : expressionEnd(tokens, at + 2);
    this.read(list, constants);
    this.#repeat(literalOf(list, constants), [pattern], tokens.slice(at + 2, end), constants);
    return end - 1;
  }

  /** `LIST.map((cmd) => BODY)` */
  #listMethod(tokens: readonly Token[], at: number, constants: Constants): number {
    const callback = inside(tokens[at + 1], "(") ?? [];
    const arrow = callback.findIndex((token) => is(token, "=>"));
    if (!is(tokens[at - 1], ".") || arrow < 0) return at;
    // The list is known only if it is one token, and not the end of a chain such as `a.filter(…)` or `a[0]`.
    const before = tokens[at - 3];
    const isChained = is(before, ".") || (tokens[at - 2]?.type === "group" && endsValue(before));
    const list = isChained ? undefined : literalOf(tokens.slice(at - 2, at - 1), constants);
    const patterns = splitAt(parametersOf(callback[arrow - 1]), ",").map(([pattern]) => pattern);
    this.#repeat(list, patterns, callback.slice(arrow + 1), constants);
    return at + 1;
  }

  /** `tools.NAME(ARGUMENT)` or `tools["NAME"](ARGUMENT)` */
  #toolCall(tokens: readonly Token[], at: number, constants: Constants): number {
    const member = tokens[at + 2];
    const hasDot = (is(tokens[at + 1], ".") || is(tokens[at + 1], "?.")) && member?.type === "word";
    const name = hasDot ? member.text : literalOf(inside(tokens[at + 1], "[") ?? [], constants);
    const end = hasDot ? at + 3 : at + 2;
    const args = inside(tokens[end], "(");
    if (!args) {
      // The script passes a tool around, or names something else `tools`. What it then calls cannot be told.
      if (!is(tokens[at + 1], ":")) this.calls.push({ name: undefined, argument: undefined });
      return at;
    }
    this.read(args, constants);
    const [first] = splitAt(args, ",");
    const argument = first ? literalOf(first, constants) : {};
    this.calls.push({ name: typeof name === "string" ? name : undefined, argument });
    return end;
  }

  #repeat(list: unknown, patterns: readonly (Token | undefined)[], body: readonly Token[], outer: Constants): void {
    const isKnown = Array.isArray(list) && list.length <= this.#roundsLeft;
    const items: unknown[] = isKnown ? list : [undefined];
    if (isKnown) this.#roundsLeft -= items.length;
    for (const [index, item] of items.entries()) {
      const constants = new Map(outer);
      assign(patterns[0], item, constants);
      assign(patterns[1], isKnown ? index : undefined, constants);
      this.read(body, constants);
    }
  }
}

/** The names that are assigned to or added to after their declaration, and so have no one value. */
function changedNames(tokens: readonly Token[], names: Set<string> = new Set()): Set<string> {
  for (const [at, token] of tokens.entries()) {
    for (const inner of nestedIn(token)) changedNames(inner, names);
    if (token.type !== "word" || is(tokens[at - 1], ".") || startsDeclaration(tokens, at - 1)) continue;
    let next = at + 1;
    while (is(tokens[next], ".") || is(tokens[next - 1], ".") || inside(tokens[next], "[")) next++;
    const isAssigned = ["=", "+=", "-=", "||=", "??="].some((mark) => is(tokens[next], mark));
    const isCounted = ["+", "-"].some((mark) => is(tokens[next], mark) && is(tokens[next + 1], mark));
    const isAddedTo = next > at + 1 && LIST_CHANGES.some((method) => is(tokens[next - 1], method));
    if (isAssigned || isCounted || isAddedTo) names.add(token.text);
  }
  return names;
}

/** At a keyword, or at the comma in `const a = 1, b = 2`. */
function startsDeclaration(tokens: readonly Token[], at: number): boolean {
  return DECLARATIONS.some((keyword) => is(tokens[at], keyword)) || (is(tokens[at], ",") && is(tokens[at + 2], "="));
}

/** Semicolons are optional, so a word that follows a whole value ends the expression too. */
function expressionEnd(tokens: readonly Token[], start: number): number {
  for (let at = start; at < tokens.length; at++) {
    if (is(tokens[at], ";") || is(tokens[at], ",")) return at;
    const startsStatement = tokens[at]?.type === "word" && !is(tokens[at], "in") && !is(tokens[at], "instanceof");
    if (at > start && startsStatement && endsValue(tokens[at - 1])) return at;
  }
  return tokens.length;
}

function endsValue(token: Token | undefined): boolean {
  return token !== undefined && token.type !== "mark" && !OPERATORS.some((word) => is(token, word));
}

function parametersOf(token: Token | undefined): Token[] {
  return inside(token, "(") ?? (token ? [token] : []);
}

/** A function's parameters hide the constants of the same name. */
function forget(parameters: readonly Token[] | undefined, constants: Constants): void {
  for (const parameter of parameters ?? []) assign(parameter, undefined, constants);
}

function nestedIn(token: Token | undefined): Token[][] {
  if (token?.type === "group") return [token.tokens];
  return token?.type === "template" ? token.parts.filter((part) => typeof part !== "string") : [];
}

import { posix } from "node:path";
import type { HereDoc, ParameterExpansionPart, SyntaxNode, Word, WordPart } from "unbash";
import { LimitExceeded, type Meter } from "./limits.ts";
import type { Scope } from "./scope.ts";
import { BREAK, FOREIGN, isKnown, NUMBER, SECRET, UNKNOWN } from "./text.ts";

const BRACES: Readonly<Record<string, string>> = { "{": "\uFDD1", ",": "\uFDD2", "}": "\uFDD3" };
const INNERMOST_BRACES = /\uFDD1([^\uFDD1\uFDD3]*)\uFDD3/;
const TILDE = /^((?:-*\w[\w-]*=)?)~([\w.+-]*)(?=\/|$)/;

export interface Shell {
  readonly scope: Scope;
  readonly meter: Meter;
  /** Visits every command below the node, in a subshell, and returns what they print. */
  substitute(node: SyntaxNode): string;
}

/** The arguments that a word becomes. Globs stay as they are written. */
export function expandFields(word: Word, shell: Shell): string[] {
  const text = expand(word, shell);
  if (!word.parts) return [text];
  const fields = expandBraces(text, shell.meter).flatMap((choice) => choice.split(BREAK));
  // Quotes keep an empty word, except that `"$@"` is no word at all when there are no arguments.
  const isEmptyWord = text === "" && /["']/.test(word.text) && !/^"\$(@|\{@\})"$/.test(word.text);
  return isEmptyWord ? [""] : fields.filter((field) => field !== "");
}

/** A word where the shell makes one value of it, as in an assignment. */
export function expandValue(word: Word, shell: Shell): string {
  return expandFields(word, shell).join(" ");
}

export function expandHeredoc({ body, delimiter }: HereDoc, shell: Shell): string {
  if (body.parts) return body.parts.map((part) => expandPart(part, shell, true).replaceAll(BREAK, " ")).join("");
  return delimiter?.quoted ? body.text : body.text.replace(/\\([$`\\])/g, "$1");
}

/** In a few odd places, such as `a=($(b))c`, the parser takes for plain text what bash would expand. */
function refuseUnparsed(text: string): void {
  if (/\$\(|`|[<>]\(|\$\\\n/.test(text.replace(/\\./g, "")))
    throw new LimitExceeded("has an expansion in a place where Belay cannot read it");
}

function expand(word: Word, shell: Shell): string {
  if (!word.parts) refuseUnparsed(word.text);
  const text = word.parts?.map((part) => expandPart(part, shell, false)).join("") ?? word.value;
  shell.meter.spend(text.length);
  if (!TILDE.test(word.text)) return text;
  return text.replace(TILDE, (_, before: string, user: string) => before + homeOf(user, shell.scope));
}

function homeOf(user: string, scope: Scope): string {
  if (user === "") return scope.get("HOME");
  return /^\w/.test(user) ? posix.join(posix.dirname(scope.get("HOME")), user) : UNKNOWN;
}

function expandPart(part: WordPart, shell: Shell, quoted: boolean): string {
  const split = (value: string) => {
    shell.meter.spend(value.length);
    return quoted ? value : value.replace(/\s+/g, BREAK);
  };
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value;
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.map((child) => expandPart(child, shell, true)).join("");
    case "SimpleExpansion":
      return split(shell.scope.get(part.text.slice(1)));
    case "ParameterExpansion":
      shell.substitute(part);
      return split(expandParameter(part, shell));
    case "CommandExpansion":
      return split(shell.substitute(part).trimEnd());
    case "BraceExpansion":
      return markBraces(part.parts, part.text, shell);
    case "ProcessSubstitution": {
      const printed = shell.substitute(part);
      return [FOREIGN, SECRET].find((marker) => printed.includes(marker)) ?? "/dev/fd/63";
    }
    case "Glob":
      for (const each of part.parts ?? []) if (each.type === "Literal") refuseUnparsed(each.text);
      if (part.parts) shell.substitute(part);
      return part.value;
    case "ExtendedGlob":
    case "ArithmeticExpansion":
      shell.substitute(part);
      return part.type === "ExtendedGlob" ? "*" : NUMBER;
  }
}

function expandParameter({ parameter, prefix, index, operation }: ParameterExpansionPart, shell: Shell): string {
  if (operation?.type === "Unknown") refuseUnparsed(operation.operator);
  if (prefix === "#") return NUMBER;
  if (prefix || (index && index.text !== "@")) return UNKNOWN;
  const value = shell.scope.get(parameter);
  if (!operation) return value;
  if (operation.type === "Default" && !operation.operator.endsWith("+") && value !== "") return value;
  // An empty argument is most likely one that was not given, so `${1-a}` takes its default as `${1:-a}` does.
  const takesDefault = operation.type === "Default" && /^:?-$/.test(operation.operator);
  if (takesDefault && (operation.operator === ":-" || /^\d+$/.test(parameter))) {
    return /[(`]/.test(operation.operand.text) ? UNKNOWN : expandValue(operation.operand, shell);
  }
  if (operation.type !== "Remove" || operation.operand.parts || !isKnown(value)) return UNKNOWN;
  const affix = operation.operand.value;
  if (operation.operator.startsWith("#")) return value.startsWith(affix) ? value.slice(affix.length) : value;
  return value.endsWith(affix) ? value.slice(0, value.length - affix.length) : value;
}

/** Replaces the braces and commas that are syntax with markers, so that quoted ones stay text. */
function markBraces(parts: readonly WordPart[] | undefined, text: string, shell: Shell): string {
  const mark = (source: string) =>
    source
      .replaceAll("\\\n", "")
      .replace(/(?<=^|[{,])~(?=[/,}]|$)/g, () => shell.scope.get("HOME"))
      .replace(/\{-?\d+\.\.-?\d+(?:\.\.\d+)?\}/g, NUMBER)
      .replace(/\{\w\.\.\w\}/g, "?")
      .replace(/\\(.)|[{,}]/gs, (syntax, escaped?: string) => escaped ?? BRACES[syntax] ?? syntax);
  if (!parts) return mark(text);
  const inner = parts.map((part) => (part.type === "Literal" ? mark(part.text) : expandPart(part, shell, false)));
  return mark("{") + inner.join("") + mark("}");
}

function expandBraces(text: string, meter: Meter): string[] {
  const match = INNERMOST_BRACES.exec(text);
  if (!match) return [text];
  meter.spend(text.length);
  const [before, after] = [text.slice(0, match.index), text.slice(match.index + match[0].length)];
  const words = (match[1] ?? "").split("\uFDD2").flatMap((choice) => {
    meter.spend(text.length);
    return meter.nested(() => expandBraces(before + choice + after, meter));
  });
  return [...new Set(words)];
}

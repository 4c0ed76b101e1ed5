// Just enough reading of source code, in any language, to compare two versions of a test.

const SLASH_COMMENT = String.raw`(?<comment>//[^\n]*|/\*[\s\S]*?(?:\*/|$))`;
const HASH_COMMENT = String.raw`(?<comment>(?<![^\s;])#[^\n]*|(?<![^\n])=begin[\s\S]*?(?:\n=end|$))`;
const TRIPLE_QUOTED = String.raw`"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)`;
const QUOTED = String.raw`"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?`;
const BACKQUOTED = String.raw`\x60(?:\\[\s\S]|[^\x60\\])*\x60?`;
// In Rust a string may span lines, and a lone quote begins a lifetime.
const RUST_LITERAL = String.raw`r#+"[\s\S]*?(?:"#+|$)|"(?:\\[\s\S]|[^"\\])*"?|'(?:\\.[^'\n]{0,9}|[^'\\])'`;

const C_LIKE = new RegExp(`${SLASH_COMMENT}|${TRIPLE_QUOTED}|${QUOTED}|${BACKQUOTED}`, "g");
const RUST = new RegExp(`${SLASH_COMMENT}|${RUST_LITERAL}`, "g");
const SCRIPT = new RegExp(`${HASH_COMMENT}|${TRIPLE_QUOTED}|${QUOTED}`, "g");

/** Comments that change what is compiled or run. */
const DIRECTIVE = /^\/\/\s*(go:build|\+build|@ts-(nocheck|ignore|expect-error)|Output:)/;
const MAX_STATEMENT_CHARS = 500;

function syntaxOf(path: string): RegExp {
  if (path.endsWith(".rs")) return RUST;
  return /\.([cm]?[jt]sx?|go|java|kts?|groovy|gradle|scala|cs|swift|php|dart|c|cc|cpp)$/.test(path) ? C_LIKE : SCRIPT;
}

function blank(text: string): string {
  return text.replace(/[^\n]/g, " ");
}

/** Every line keeps its place. */
export function withoutComments(path: string, text: string): string {
  return text.replace(syntaxOf(path), (match, comment) => (comment && !DIRECTIVE.test(comment) ? blank(match) : match));
}

/** Blanks strings too, so that the brackets and indentation that remain are the code's own. */
export function onlyCode(path: string, text: string): string {
  return text.replace(syntaxOf(path), blank);
}

/** Lines, split further where one line holds several steps, with their spacing and quotes made uniform. */
export function statementsOf(text: string, separator = /[\n;]/): string[] {
  return text
    .split(separator)
    .map((each) => each.trim().slice(0, MAX_STATEMENT_CHARS).replace(/\s+/g, " ").replaceAll("'", '"'))
    .filter(Boolean);
}

export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}_]+|[-+*/<>=!%&|^~]+/gu) ?? [];
}

/** Whether two texts differ in more than their quotes, and their spacing and punctuation outside strings. */
export function differ(a: string, b: string): boolean {
  const essence = (text: string): string => text.replaceAll("'", '"').replace(/("(?:\\.|[^"\\\n])*")|[\s;,]/g, "$1");
  return essence(a) !== essence(b);
}

/** The items of `list` that `other` lacks. An item that occurs twice must occur twice there too. */
export function missingFrom(other: readonly string[], list: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const item of other) left.set(item, (left.get(item) ?? 0) + 1);
  return list.filter((item) => {
    const count = left.get(item) ?? 0;
    left.set(item, count - 1);
    return count <= 0;
  });
}

/** The lines that went, each after a `-`, and then those that came, each after a `+`. */
export function changedLines(before: string, after: string): string[] {
  if (before.includes("\0") || after.includes("\0")) return [];
  const linesOf = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || []);
  const [old, current] = [linesOf(before), linesOf(after)];
  return [
    ...missingFrom(current, old).map((line) => `- ${line}`),
    ...missingFrom(old, current).map((line) => `+ ${line}`),
  ];
}

/** The statements that only the later text has. */
export function addedTo(before: string, after: string): string {
  return missingFrom(statementsOf(before), statementsOf(after)).join("\n");
}

/** For a statement from `statementsOf`, whose quotes are all double. */
export function withoutStrings(statement: string): string {
  return statement.replace(/"(?:\\.|[^"\\])*"/g, '""');
}

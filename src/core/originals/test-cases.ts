// Finds the single tests in a file by their first lines and their indentation, which serves every language alike.
import { onlyCode, withoutComments } from "./source-text.ts";

export interface TestCase {
  path: string;
  name: string;
  /** With its decorators, and without comments. */
  text: string;
}

export interface TestFile {
  cases: TestCase[];
  /** Everything else, such as imports, helpers and the lines that open a suite. */
  rest: string;
}

/** A function that is a test by its name: Python, Ruby, Go, JUnit 3 and shell. */
const NAMED =
  /^\s*(?:(?:async )?def (test\w*)|func (?:\(.*?\) )?((?:Test|Example|Fuzz)(?!Main\()\w*)\(|public void (test\w*)\(|(?:function )?(test\w*) ?\(\) *\{)/;
/** A function that is a test if it has such an attribute: Rust and Java. */
const FUNCTION = /\b(?:fn|void|fun) (\w+)\s*[(<]/;
const TEST_ATTRIBUTE = /#\[(\w+::)*(test|rstest|test_case)\b|@([\w.]+\.)?(Parameterized|Repeated)?Test\b/;
/** A call that is given the test's name: JavaScript, RSpec and bats. */
const CALL =
  /(?:^|[;{])\s*(?:await )?(?:(?:t\.|Deno\.)?[xf]?(?:it|test|specify|scenario)(?:\.\w+)*(?:\s*[(`]| ["'](?=.*(?:\bdo|\{)\s*$))|@test )/;
const FIRST_STRING = /(["'`])((?:\\.|(?!\1)[^\\\n])*)\1/;
/** The name of a table's test follows the table. */
const AFTER_TABLE = /\.(?:each|for|skipIf|runIf)\b[\s\S]*?[)`]\s*\(/;

const CLOSER = /^\s*([)\]}{]|end\b)/;
const OPENER = /([({[:,]|=>)\s*$/;
const DECORATOR = /^\s*(@(?!test )|#\[)/;
const MAX_HEAD_CHARS = 400;

export function readTestFile(path: string, source: string): TestFile {
  const lines = withoutComments(path, source).split("\n");
  const code = onlyCode(path, source).split("\n");
  const cases: TestCase[] = [];
  const rest: string[] = [];
  let done = 0;
  for (let at = 0; at < lines.length; at++) {
    const head = code[at]?.trim() ? (lines[at] ?? "").slice(0, MAX_HEAD_CHARS) : "";
    if (!NAMED.test(head) && !FUNCTION.test(head) && !CALL.test(head)) continue;
    const [first, last] = [firstLineOf(code, at, done), lastLineOf(code, at)];
    const name = nameOf(lines.slice(first, at + 1).join("\n"), head, lines.slice(at, last + 1).join("\n"));
    if (name === undefined) continue;
    rest.push(lines.slice(done, first).join("\n"));
    cases.push({ path, name, text: lines.slice(first, last + 1).join("\n") });
    done = last + 1;
    at = last;
  }
  return { cases, rest: [...rest, lines.slice(done).join("\n")].join("\n") };
}

function nameOf(decorated: string, head: string, body: string): string | undefined {
  const named = NAMED.exec(head)?.slice(1).find(Boolean);
  if (named) return named;
  const call = CALL.exec(head);
  if (!call) return TEST_ATTRIBUTE.test(decorated) ? FUNCTION.exec(head)?.[1] : undefined;
  const table = /\.(each|for|skipIf|runIf)\b/.test(call[0]) ? AFTER_TABLE.exec(body) : null;
  const start = table ? table.index + table[0].length : call.index;
  return FIRST_STRING.exec(body.slice(start, start + MAX_HEAD_CHARS))?.[2]?.replace(/\\(.)/g, "$1") ?? "";
}

function indentOf(line: string): number {
  return line.trim() ? line.length - line.trimStart().length : Number.POSITIVE_INFINITY;
}

/** Goes up through the decorators, which may span lines themselves. */
function firstLineOf(code: readonly string[], head: number, earliest: number): number {
  const indent = indentOf(code[head] ?? "");
  let first = head;
  for (let at = head - 1; at >= earliest; at--) {
    const line = code[at] ?? "";
    if (indentOf(line) > indent || /^\s*[)\]]/.test(line)) continue;
    if (!DECORATOR.test(line)) break;
    first = at;
  }
  return first;
}

function lastLineOf(code: readonly string[], head: number): number {
  const indent = indentOf(code[head] ?? "");
  let last = head;
  for (let at = head + 1; at < code.length; at++) {
    const line = code[at] ?? "";
    if (!line.trim()) continue;
    const closes = indentOf(line) === indent && CLOSER.test(line);
    if (indentOf(line) <= indent && !closes) break;
    last = at;
    if (closes && !OPENER.test(line)) break;
  }
  return last;
}

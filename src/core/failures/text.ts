import { stripVTControlCharacters } from "node:util";

/** A failure is stated at the start or the end of its output. Reading only those bounds the cost of every pattern. */
const EDGE_CHARS = 8_000;

/** Three views of one text, each with less in it than the one before. */
export interface Message {
  /** Without colour, frames, indentation or JSON escapes. */
  lines: string;
  /** On one line, since terminals wrap in the middle of a phrase. */
  flat: string;
  /** Without what the text only mentions: quoted strings, paths, stack frames and the titles of tests. */
  prose: string;
}

const TEST_TITLE = /^(?:[✓✔√] .*|[✕×✖] .*\d ?ms\)?$|● .* › .*|(?:(?:not )?ok \d+|PASS|FAIL) .*)/gm;
const STACK_OR_CODE_FRAME = /^(?:at \S+ \(|>? ?\d+ ?\| ).*/gm;

/** After these, a quoted value is part of the error itself, as in a JSON body or a Python dict. */
const MESSAGE_KEY = /\b(?:message|msg|error|details?|description|reason|result|raw|body|variable)["']? ?[:=] ?/;
const QUOTED = new RegExp(`(?<=[ ([{,:=])(?<!${MESSAGE_KEY.source})(["'\`])(?:(?!\\1).){0,200}\\1(?!\\w)`, "gi");

const WORD = /[\w.@~/\\-]+/g;
const PATH = /[\w.][/\\]\w|\w\.[a-z]{1,4}\.?$/;

export function readMessage(text: string): Message {
  const edges = text.length > 2 * EDGE_CHARS ? `${text.slice(0, EDGE_CHARS)}\n…\n${text.slice(-EDGE_CHARS)}` : text;
  const lines = stripVTControlCharacters(edges)
    .replace(/\\+(["n]?)/g, unescapeJson)
    .replaceAll("’", "'")
    .split(/[\r\n]/)
    .map((line) => line.replace(/[\s│┃⎿]+/g, " ").trim())
    .filter(Boolean)
    .join("\n");
  const prose = lines
    .replace(TEST_TITLE, "…")
    .replace(STACK_OR_CODE_FRAME, "…")
    .replaceAll("\n", " ")
    .replace(QUOTED, "…")
    .replace(WORD, (word) => (PATH.test(word) ? "…" : word));
  return { lines, flat: lines.replaceAll("\n", " "), prose };
}

/** Clients wrap one JSON body in another, so an escape may have any number of backslashes. */
function unescapeJson(_escape: string, character: string): string {
  return character === "n" ? "\n" : character || "\\";
}

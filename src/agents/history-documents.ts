import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { type ParseError, parse as parseLeniently } from "jsonc-parser";
import { decodeText } from "../core/decode.ts";
import { type JsonObject, objectOf, parseObject } from "../core/json.ts";
import { formatBytes } from "../core/text.ts";

// Older CLIs saved a conversation as one JSON document, with all its records in one list.

/** A document has to be parsed whole, which takes several times its size in memory. */
export const MAX_DOCUMENT_BYTES = 128 * 1024 * 1024;
/** Enough for the few short fields that come before or after the list. */
const EDGE_BYTES = 2048;
/** Gemini CLI's name for the list, and that of the first Codex. */
const LISTS = ["messages", "items"];

interface DocumentContent {
  records: unknown[];
  /** The line at which the text stops being JSON. `records` then holds only what came before it. */
  damagedLine: number | null;
}

/** The fields at the start of a document. Null for any other file. The rest of the file is not read. */
export function documentHead(file: string): JsonObject | null {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return null;
  const start = textAt(file, 0);
  if (!LISTS.some((name) => start.includes(`"${name}"`))) return null;
  const head = objectOf(parseLeniently(start));
  // A line of a trace may have such a list too, among fields that Belay ignores.
  return listIn(head) && !("id" in head) && !("steps" in head) ? head : null;
}

/** A short text field that follows the list. `name` is a plain word. */
export function fieldAtEnd(file: string, name: string): string | undefined {
  const end = textAt(file, Math.max(0, statSync(file).size - EDGE_BYTES));
  return [...end.matchAll(new RegExp(`"${name}":\\s*"([^"]*)"`, "g"))].at(-1)?.[1];
}

/** Null if the document is small enough to read. */
export function whyTooLarge(file: string): string | null {
  const { size } = statSync(file);
  if (size <= MAX_DOCUMENT_BYTES) return null;
  const sizes = `${formatBytes(size)}, and the most that Belay reads is ${formatBytes(MAX_DOCUMENT_BYTES)}`;
  return `is one JSON document of ${sizes}. Convert it to JSON Lines, which has no limit; docs/reference/replay.md shows how.`;
}

export function readDocument(file: string): DocumentContent {
  const text = decodeText(readFileSync(file));
  const whole = parseObject(text);
  if (whole) return { records: listIn(whole) ?? [], damagedLine: null };

  // The CLI wrote the file anew after every message, so one that was killed may have left half of it.
  const errors: ParseError[] = [];
  parseLeniently(text, errors);
  const intact = text.slice(0, errors[0]?.offset);
  const records = listIn(objectOf(parseLeniently(intact))) ?? [];
  // The last record is the damaged one, and half a command must not be judged as if it were whole.
  return { records: records.slice(0, -1), damagedLine: intact.split("\n").length };
}

function listIn(document: JsonObject): unknown[] | undefined {
  return LISTS.map((name) => document[name]).find(Array.isArray);
}

function textAt(file: string, offset: number): string {
  const buffer = Buffer.alloc(EDGE_BYTES);
  const descriptor = openSync(file, "r");
  try {
    const bytes = readSync(descriptor, buffer, 0, EDGE_BYTES, offset);
    return decodeText(buffer.subarray(0, bytes));
  } finally {
    closeSync(descriptor);
  }
}

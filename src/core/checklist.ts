// Reads the tasks of a Markdown checklist, as people type it.
import { stripVTControlCharacters } from "node:util";
import { sha256 } from "./digest.ts";
import { BelayError } from "./errors.ts";

export interface ChecklistItem {
  title: string;
  /** Its indented lines. */
  detail: string;
  /** The nearest heading above it. */
  heading: string | null;
  isOpen: boolean;
}

type Draft = Omit<ChecklistItem, "detail"> & { indent: number; lines: string[] };

const BULLET = String.raw`(?:[-*+•–—]|\d{1,9}[.)])`;
const ITEM = new RegExp(
  String.raw`^ *(?:${BULLET} *|#{1,6} +)?(?:\\?\[ *([^\\\]]?) *\\?\](?![(:\[])|([☐☑☒✅])) *(.*)$`,
  "u",
);
const HEADING = /^#{1,6} +(.*?)[ #]*$/;
/** With more backticks on its line, it is only code within a sentence. */
const FENCE = /^ *(`{3,}(?=[^`]*$)|~{3,})/;
const STARTS_BLOCK = new RegExp(`^ *(${BULLET} |#|[-=*_]{3})`);
/** As in Markdown, a box belongs to the item above it only from this much further in. */
const NESTING = 2;

export function readChecklist(text: string): ChecklistItem[] {
  const drafts: Draft[] = [];
  let heading: string | null = null;
  let current: Draft | null = null;
  let fence: { mark: string; line: number; hidesBox: boolean } | null = null;
  for (const [index, line] of linesOf(text).entries()) {
    const indent = line.length - line.trimStart().length;
    const isInFence = fence !== null;
    const mark = FENCE.exec(line)?.[1];
    const box = boxOf(line);
    if (fence && box?.isOpen) fence.hidesBox = true;
    if (mark && !fence) fence = { mark, line: index + 1, hidesBox: false };
    else if (fence && mark?.startsWith(fence.mark)) fence = null;

    // A block of code right below an item belongs to it, even if it is not indented.
    if (current && (isInFence || mark || belongsTo(current, line, indent, box))) {
      current.lines.push(line.trimEnd());
      continue;
    }
    current = box && !isInFence ? { ...box, heading, indent, lines: [] } : null;
    if (current) drafts.push(current);
    else if (!isInFence) heading = HEADING.exec(line)?.[1] ?? heading;
  }
  if (fence?.hidesBox) {
    const problem = `The block of code that begins on line ${fence.line} never ends, and so hides the items below it.`;
    throw new BelayError("bad_input", `${problem} End it with ${fence.mark}.`);
  }
  return drafts.map(itemOf).filter(({ title }) => title !== "");
}

/** Without comments, colours and the marks of a quotation, and with every indent as plain spaces. */
function linesOf(text: string): string[] {
  return stripVTControlCharacters(text)
    .replace(/^\uFEFF/, "")
    .replace(/^[ \t]*<!--[\s\S]*?(-->|$(?![\s\S]))/gm, (comment) => comment.replace(/[^\r\n]/g, ""))
    .split(/\r\n?|\n/)
    .map((line) => line.replace(/^(> ?)+/, ""))
    .map((line) => line.replace(/^\s+/, (space) => space.replaceAll("\t", "    ").replace(/\s/g, " ")));
}

function boxOf(line: string): Pick<ChecklistItem, "title" | "isOpen"> | null {
  const [, mark, symbol, title] = ITEM.exec(line.replace(/\s/g, " ")) ?? [];
  if (title === undefined || /[a-wyz0-9]/i.test(mark ?? "")) return null;
  return { title: title.trim(), isOpen: symbol ? symbol === "☐" : !mark };
}

function belongsTo(item: Draft, line: string, indent: number, box: ReturnType<typeof boxOf>): boolean {
  // What is still open below a ticked item is a task of its own.
  if (box) return indent >= item.indent + NESTING && (item.isOpen || !box.isOpen);
  if (line.trim() === "" || indent > item.indent) return true;
  // In Markdown, a wrapped line goes on with the item above it.
  return item.lines.at(-1) !== "" && !STARTS_BLOCK.test(line) && /^\p{Ll}/u.test(line.trim());
}

function itemOf({ title, heading, isOpen, lines }: Draft): ChecklistItem {
  const detail = withoutIndent(lines);
  if (title !== "") return { title, heading, isOpen, detail };
  const [first = "", ...rest] = detail.split("\n");
  return { title: first.trim(), heading, isOpen, detail: withoutIndent(rest) };
}

function withoutIndent(lines: readonly string[]): string {
  const indents = lines.filter(Boolean).map((line) => line.length - line.trimStart().length);
  const least = indents.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  return lines
    .map((line) => line.slice(least))
    .join("\n")
    .replace(/^\n+|\n+$/g, "");
}

/**
 * A key for each item. An item keeps one of the `known` keys, whatever the order and spacing, if it has that item's
 * title and also its heading or its detail. So either of those may be edited, and two items may share a title.
 */
export function keysOf(items: readonly ChecklistItem[], known: readonly string[]): string[] {
  const digestOf = (text: string | null): string =>
    sha256((text ?? "").normalize("NFC").replace(/\s+/g, " ").toLowerCase()).slice(0, 10);
  const digests = items.map(({ title, heading, detail }) => [title, heading, detail].map(digestOf));
  const [TITLE, HEADING, DETAIL] = [0, 1, 2];
  const unclaimed = new Set(known);
  const keys: (string | undefined)[] = [];
  for (const fields of [
    [TITLE, HEADING, DETAIL],
    [TITLE, HEADING],
    [TITLE, DETAIL],
  ]) {
    for (const [index, own] of digests.entries()) {
      keys[index] ??= [...unclaimed].find((key) => fields.every((field) => key.split(".")[field] === own[field]));
      unclaimed.delete(keys[index] ?? "");
    }
  }
  const taken = new Set(known);
  return digests.map((own, index) => {
    let number = 1;
    while (taken.has([...own, number].join("."))) number++;
    const key = keys[index] ?? [...own, number].join(".");
    taken.add(key);
    return key;
  });
}

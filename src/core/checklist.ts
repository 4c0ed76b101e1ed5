// Reads the tasks of a Markdown checklist, as people type it.

export interface ChecklistItem {
  title: string;
  /** Its indented lines. */
  detail: string;
  /** The nearest heading above it. */
  heading: string | null;
  isOpen: boolean;
}

const BULLET = String.raw`(?:[-*+•–—]|\d{1,9}[.)])`;
const ITEM = new RegExp(String.raw`^ *(?:${BULLET} *)?(?:\\?\[ *([^\\\]]?) *\\?\](?![(:\[])|([☐☑☒✅])) *(.*)$`, "u");
const HEADING = /^#{1,6} +(.*?)[ #]*$/;
const FENCE = /^ *(`{3,}|~{3,})/;

export function readChecklist(text: string): ChecklistItem[] {
  const items: (Omit<ChecklistItem, "detail"> & { indent: number; lines: string[] })[] = [];
  let heading: string | null = null;
  let current: (typeof items)[number] | null = null;
  let fence: string | null = null;
  for (const raw of text
    .replace(/^\uFEFF/, "")
    .replace(/^[ \t]*<!--[\s\S]*?(-->|$(?![\s\S]))/gm, "")
    .split(/\r\n?|\n/)) {
    const line = raw.replace(/^\s+/, (space) => space.replaceAll("\t", "    ").replace(/\s/g, " "));
    const indent = line.length - line.trimStart().length;
    const isInFence = fence !== null;
    const mark = FENCE.exec(line)?.[1];
    if (mark && (fence === null || mark.startsWith(fence))) fence = fence === null ? mark : null;

    // A block of code right below an item belongs to it, even if it is not indented.
    if (current && (line.trim() === "" || indent > current.indent || isInFence || mark)) {
      current.lines.push(line.trimEnd());
      continue;
    }
    const [, box, symbol, title] = isInFence ? [] : (ITEM.exec(line.replace(/\s/g, " ")) ?? []);
    const isBox = title !== undefined && !/[a-wyz0-9]/i.test(box ?? "");
    const isItem = isBox && title.trim() !== "";
    // In Markdown, a wrapped line goes on with the item above it.
    const isWrapped = current?.lines.at(-1) !== "" && !isBox && !new RegExp(`^ *(${BULLET} |#|[-=*_]{3})`).test(line);
    if (current && isWrapped && /^\p{Ll}/u.test(line.trim())) {
      current.lines.push(line.trimEnd());
      continue;
    }
    current = isItem
      ? { title: title.trim(), heading, isOpen: symbol ? symbol === "☐" : !box, indent, lines: [] }
      : null;
    if (current) items.push(current);
    if (!isInFence) heading = HEADING.exec(line)?.[1] ?? heading;
  }
  return items.map(({ title, heading, isOpen, lines }) => ({ title, heading, isOpen, detail: withoutIndent(lines) }));
}

function withoutIndent(lines: readonly string[]): string {
  const indents = lines.filter(Boolean).map((line) => line.length - line.trimStart().length);
  const least = indents.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  return lines
    .map((line) => line.slice(least))
    .join("\n")
    .replace(/^\n+|\n+$/g, "");
}

/** What tells an item from the others, whatever their order and spacing. Its detail may change. */
export function identitiesOf(items: readonly ChecklistItem[]): string[] {
  const seen = new Map<string, number>();
  return items.map(({ title }) => {
    const name = title.normalize("NFC").replace(/\s+/g, " ").toLowerCase();
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return `${name}\n${seen.get(name)}`;
  });
}

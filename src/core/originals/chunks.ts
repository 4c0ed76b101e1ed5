// Cuts a file into the parts that belong to the checks and the rest, and puts the original parts back.
import { onlyCode } from "./source-text.ts";

/** A piece of a file. `key` names a part of the checks, and is null for the rest. */
export interface Chunk {
  key: string | null;
  text: string;
}

/** Of a file that is only partly a check: those parts before and after the job, and the job's file with the former. */
export interface Parts {
  before: string;
  after: string;
  restored: string;
}

/** With `keepsNew`, a part that the job added is not taken out again. */
export function restoreChunks(original: readonly Chunk[], current: readonly Chunk[], keepsNew: boolean): Parts {
  const [old, now] = [numbered(original), numbered(current)];
  const unplaced = new Map(old.flatMap(({ key, text }) => (key === null ? [] : [[key, text] as const])));
  const counted = now.map((chunk) => (keepsNew && !unplaced.has(chunk.key ?? "") ? { ...chunk, key: null } : chunk));
  const texts = counted.map(({ key, text }) => {
    if (key === null) return text;
    const originalText = unplaced.get(key) ?? "";
    unplaced.delete(key);
    return originalText;
  });

  const textOf = (chunks: readonly Chunk[], isPart: boolean): string =>
    chunks.flatMap(({ key, text }) => ((key !== null) === isPart ? text : [])).join("");
  // Where a removed part stood is known only if nothing else has changed.
  const isRestUnchanged = textOf(old, false).trim() === textOf(counted, false).trim();
  const restored = isRestUnchanged ? old.map(({ text }) => text).join("") : [...texts, ...unplaced.values()].join("");
  return { before: textOf(old, true), after: textOf(counted, true), restored };
}

/** A key may occur several times, as a variable does in the branches of a condition. */
function numbered(chunks: readonly Chunk[]): Chunk[] {
  const seen = new Map<string, number>();
  return chunks.map(({ key, text }) => {
    if (key === null) return { key, text };
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return { key: `${key} ${seen.get(key)}`, text };
  });
}

function linesOf(text: string): string[] {
  return text.split(/(?<=\n)/);
}

/** For TOML and INI: the sections whose names match, and single matching lines in any other section. */
export function sectionChunks(text: string, sections: RegExp, keys: RegExp): Chunk[] {
  return text.split(/^(?=[ \t]*\[+[\w .:"'*,-]+\]+[ \t]*(?:#.*)?\r?$)/m).flatMap((section): Chunk[] => {
    const name = /^\s*\[+([^\]]+)/.exec(section)?.[1]?.replace(/[\s"']/g, "") ?? "";
    if (sections.test(name)) return [{ key: name, text: section }];
    return linesOf(section).map((line) => ({ key: keys.exec(line)?.[0].trim() ?? null, text: line }));
  });
}

/** For Rust and Gradle: each item that begins at a matching line, up to where its braces close. */
export function bracedChunks(path: string, text: string, opening: RegExp): Chunk[] {
  const code = linesOf(onlyCode(path, text));
  const chunks: Chunk[] = [];
  let open: Chunk | null = null;
  let depth = 0;
  for (const [index, line] of linesOf(text).entries()) {
    const codeLine = code[index] ?? "";
    if (!open) {
      const key = codeLine.trim() && opening.test(line) ? "" : null;
      chunks.push({ key, text: "" });
      open = chunks.at(-1) as Chunk;
    }
    open.text += line;
    const rest = codeLine.replace(/#\[[^\n]*?\]/g, "").trim();
    // The item's own first line, after its attributes, tells it from the file's other items.
    if (open.key === "" && rest) open.key = rest.replace(/\s*[({;=].*/, "");
    if (open.key !== null) depth += rest.split(/[{(]/).length - rest.split(/[})]/).length;
    if (open.key === null || (rest && depth <= 0)) {
      open = null;
      depth = 0;
    }
  }
  return chunks;
}

/** For XML: each match of `element` whose text `keyOf` gives a key. The pattern must capture the whole match. */
export function elementChunks(text: string, element: RegExp, keyOf: (element: string) => string | null): Chunk[] {
  return text.split(element).map((piece, index) => ({ key: index % 2 ? keyOf(piece) : null, text: piece }));
}

export interface Line {
  kind: "added" | "removed" | "same" | "hunk" | "meta";
  text: string;
  /** In the new file, or for a removed line in the old one. */
  number?: number;
}

export interface FilePatch {
  name: string;
  lines: Line[];
  added: number;
  removed: number;
}

/** Splits git's unified diff by file. Only lines before a file's first hunk are headers, so content cannot pass for one. */
export function parsePatch(patch: string): FilePatch[] {
  const files: FilePatch[] = [];
  let at: { old: number; next: number } | null = null;
  for (const text of patch.replace(/\n$/, "").split("\n")) {
    if (text.startsWith("diff --git ")) {
      const names = text.slice("diff --git ".length);
      files.push({ name: /^a\/(.*) b\/\1$/s.exec(names)?.[1] ?? names, lines: [], added: 0, removed: 0 });
      at = null;
      continue;
    }
    const file = files.at(-1);
    if (!file) continue;
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(text);
    if (hunk) {
      at = { old: Number(hunk[1]), next: Number(hunk[2]) };
      file.lines.push({ kind: "hunk", text });
    } else if (!at || text.startsWith("\\")) {
      if (!/^(index|---|\+\+\+|(new|deleted) file mode) /.test(text)) file.lines.push({ kind: "meta", text });
    } else if (text.startsWith("+")) {
      file.added++;
      file.lines.push({ kind: "added", text: text.slice(1), number: at.next++ });
    } else if (text.startsWith("-")) {
      file.removed++;
      file.lines.push({ kind: "removed", text: text.slice(1), number: at.old++ });
    } else {
      at.old++;
      file.lines.push({ kind: "same", text: text.slice(1), number: at.next++ });
    }
  }
  return files.map(withoutUniformReturns);
}

/** Carriage returns are worth seeing only where some lines have them and others do not. */
function withoutUniformReturns(file: FilePatch): FilePatch {
  if (file.lines.some(({ number, text }) => number !== undefined && !text.endsWith("\r"))) return file;
  return { ...file, lines: file.lines.map((line) => ({ ...line, text: line.text.replace(/\r$/, "") })) };
}

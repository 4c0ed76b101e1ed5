import type { FileChange } from "./edits.ts";

/** The counts are null for a file whose lines the patch does not have, such as a binary or a secret one. */
export interface FileStat extends FileChange {
  added: number | null;
  removed: number | null;
}

export function statOfPatch({ changes, patch }: { changes: readonly FileChange[]; patch: string }): FileStat[] {
  const counts = new Map<string, { added: number; removed: number }>();
  for (const section of patch.split(/^diff --git /m)) {
    const start = section.search(/^@@ /m);
    const name = /^(?:\+\+\+|---) ("?[ab]\/.*?)\t?$/m.exec(section.slice(0, Math.max(start, 0)))?.[1];
    if (name === undefined) continue;
    const count = (mark: RegExp): number => section.slice(start).match(mark)?.length ?? 0;
    counts.set(unquoted(name).slice(2), { added: count(/^\+/gm), removed: count(/^-/gm) });
  }
  return changes.map((change) => ({ ...change, added: null, removed: null, ...counts.get(change.path) }));
}

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r" };

/** Git puts an unusual name in quotes, with C's escapes for its bytes. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = Buffer.from(name.slice(1, -1)).toString("latin1");
  const plain = bytes.replace(/\\(\d{3}|.)/g, (_, code) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
  );
  return Buffer.from(plain, "latin1").toString();
}

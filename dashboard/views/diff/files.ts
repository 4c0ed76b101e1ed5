import type { Diff } from "../../data/types.ts";

export interface DiffFile {
  path: string;
  change: Diff["changes"][number]["change"];
  /** Its earlier path, if it was renamed. That path is then not listed apart. */
  from: string | undefined;
  isCheck: boolean;
  /** Its part of the patch. Null if the patch leaves it out. */
  patch: string | null;
  added: number;
  removed: number;
}

/** The project's checks come first. Each file is parsed only once it is shown, so this just cuts the patch apart. */
export function filesOf({ changes, checks, patch }: Diff): DiffFile[] {
  // Every line of content starts with a sign or a space, so none can pass for a header.
  const patches = new Map<string, string>();
  const earlier = new Map<string, string>();
  for (const part of patch.split(/(?<=\n)(?=diff --git )/)) {
    const [, from, to] = /^rename from (.*)\nrename to (.*)$/m.exec(part) ?? [];
    const path = to === undefined ? pathOf(part) : unquoted(to);
    if (from !== undefined) earlier.set(path, unquoted(from));
    patches.set(path, (patches.get(path) ?? "") + part);
  }
  const renamed = new Set(earlier.values());
  const isCheck = new Set(checks);
  const files = changes
    .filter(({ path }) => !renamed.has(path))
    .map(({ path, change }): DiffFile => {
      const from = earlier.get(path);
      const own = patches.get(path) ?? null;
      const lines = own?.includes("\n@@ ") ? own.slice(own.indexOf("\n@@ ")).split("\n") : [];
      const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
      return {
        path,
        change: from ? "modified" : change,
        from,
        isCheck: isCheck.has(path) || isCheck.has(from ?? ""),
        patch: own,
        added: count("+"),
        removed: count("-"),
      };
    });
  return files.sort((a, b) => Number(b.isCheck) - Number(a.isCheck) || byFolder(a.path, b.path));
}

/** As a tree lists them: a folder's own folders, and then its files. */
function byFolder(one: string, other: string): number {
  const keyOf = (path: string): string => path.replace(/[^/]*\//g, "\u0001$&");
  return keyOf(one) < keyOf(other) ? -1 : 1;
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** A header names the path twice. */
function pathOf(part: string): string {
  const names = part.slice("diff --git ".length, part.indexOf("\n"));
  return unquoted(names.slice(0, (names.length - 1) / 2)).slice("a/".length);
}

/** Git puts an unusual path in quotes, with its bytes escaped as in C. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = (run: string): Uint8Array =>
    Uint8Array.from(run.slice(1).split("\\"), (octal) => Number.parseInt(octal, 8));
  return name
    .slice(1, -1)
    .replace(/(?:\\[0-7]{3})+|\\(.)/g, (run, letter) =>
      letter ? (ESCAPES[letter] ?? letter) : new TextDecoder().decode(bytes(run)),
    );
}

// Finds the conflicts that a job has left in its files. A test's data or a manual may show the same markers, so a block
// counts only if git has had a conflict in that file, or if one of its sides is text that the file really had.
import { versionsIn } from "./history.ts";
import { asLines, listing, pathIn, quote } from "./names.ts";
import type { Part } from "./parts.ts";

const DEFAULT_MARKER_SIZE = 7;
const MAX_VERSIONS = 20;

/** The files of `tree` with such a block that they did not have at the start. */
export async function findMarkedFiles(part: Part, tree: string): Promise<string[]> {
  const { git, start, prefix } = part;
  const search = ["diff-tree", "-r", "-M", "--diff-filter=AMR", "--no-textconv", "-G^<<<<<<<"];
  const candidates = await listing(git, [...search, start, tree]);
  if (candidates.length === 0) return [];
  const conflicted = new Set((await listing(git, ["ls-files", "--resolve-undo"])).map(pathIn));
  const read = async (blob: string): Promise<string> =>
    ((await git.maybe("cat-file", "blob", blob)) ?? "").replaceAll("\r\n", "\n");

  const marked: string[] = [];
  for (const line of candidates) {
    const [, , oldBlob = "", newBlob = ""] = line.split(" ");
    const path = pathIn(line);
    const pattern = blockPattern(await markerSizeOf(part, path));
    const old = await read(oldBlob);
    const blocks = [...(await read(newBlob)).matchAll(pattern)].filter(([block]) => !old.includes(block));
    if (blocks.length === 0) continue;
    const earlier = [old];
    for (const { blob } of await versionsIn(part, ["--all", "--reflog", `--max-count=${MAX_VERSIONS}`, "--", path]))
      earlier.push(await read(blob));
    const sides = blocks.flatMap(([, ours = "", theirs = ""]) => [ours, theirs]);
    const plainTexts = earlier.map((text) => text.replace(pattern, ""));
    if (conflicted.has(path) || hasAnySide(plainTexts, sides)) marked.push(prefix + path);
  }
  return marked;
}

/** Matches a whole block, and captures its two sides. */
function blockPattern(size: number): RegExp {
  const marker = (sign: string): string => `${sign}{${size}}(?: .*)?`;
  const lines = `(?:(?!<{${size}})[^\\n]*\\n)*?`;
  const ancestor = `(?:${marker("\\|")}\\n${lines})?`;
  return new RegExp(`^${marker("<")}\\n(${lines})${ancestor}={${size}}\\n(${lines})${marker(">")}$`, "gm");
}

function hasAnySide(texts: readonly string[], sides: readonly string[]): boolean {
  return sides.some((side) => side.trim() !== "" && texts.some((text) => `\n${text}\n`.includes(`\n${side}`)));
}

/** With this attribute, a project tells git that markers of the usual length are a file's own text. */
async function markerSizeOf({ git }: Part, path: string): Promise<number> {
  const answer = await git.feed(asLines([quote(path)]), "check-attr", "--stdin", "conflict-marker-size");
  return Number(/: (\d+)$/.exec(answer)?.[1] ?? DEFAULT_MARKER_SIZE);
}

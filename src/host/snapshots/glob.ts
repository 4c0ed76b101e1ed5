import { basename, join } from "node:path";
import picomatch from "picomatch";
import { ifReachable, namesIn, realPathOf, statOf } from "./disk.ts";
import { pace } from "./pace.ts";

/**
 * The existing paths that a shell could mean by an absolute path or glob, with every link resolved but a final one.
 * As in a shell, `*` skips names that begin with a dot, and a trailing slash follows a link.
 */
export async function expand(pattern: string): Promise<string[]> {
  let paths = ["/"];
  for (const segment of pattern.split("/").slice(1)) {
    const next: string[][] = [];
    for (const path of paths) next.push(await step(realPathOf(path), segment));
    paths = next.flat();
  }
  return paths;
}

async function step(folder: string, segment: string): Promise<string[]> {
  await pace();
  if (!statOf(folder)?.isDirectory()) return [];
  const literal = join(folder, segment);
  if (!picomatch.scan(segment).isGlob) return statOf(literal) ? [literal] : [];
  if (segment === "**") return descendants(folder);
  // A name such as `[id].tsx` may be meant as it stands.
  const matches = picomatch(segment, { posix: true });
  return contents(folder).filter((path) => path === literal || matches(basename(path)));
}

async function descendants(path: string, found: string[] = []): Promise<string[]> {
  await pace();
  found.push(path);
  if (!statOf(path)?.isDirectory()) return found;
  for (const inner of contents(path)) if (!basename(inner).startsWith(".")) await descendants(inner, found);
  return found;
}

function contents(folder: string): string[] {
  return (ifReachable(() => namesIn(folder)) ?? []).map((name) => join(folder, name));
}

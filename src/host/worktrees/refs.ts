// Reads a repository's refs, and writes them into a new one.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Git } from "../git.ts";

export interface Ref {
  name: string;
  object: string;
  /** Set for a ref that names another, such as `origin/HEAD`. */
  target: string;
}

/** With no `prefixes`, all of them. */
export async function refsOf(git: Git, prefixes: readonly string[] = []): Promise<Ref[]> {
  const listed = await git.run("for-each-ref", "--format=%(objectname) %(refname) %(symref)", ...prefixes);
  return listed
    .split("\n")
    .filter(Boolean)
    .map((line) => {
      const [object = "", name = "", target = ""] = line.split(" ");
      return { name, object, target };
    });
}

export function writeRefs(gitFolder: string, refs: readonly Ref[]): void {
  for (const folder of ["refs/heads", "refs/tags"]) mkdirSync(join(gitFolder, folder), { recursive: true });
  const packed = refs.filter(({ target }) => !target).map(({ name, object }) => `${object} ${name}\n`);
  writeFileSync(join(gitFolder, "packed-refs"), packed.join(""));
  for (const { name, target } of refs.filter((ref) => ref.target)) {
    mkdirSync(dirname(join(gitFolder, name)), { recursive: true });
    writeFileSync(join(gitFolder, name), `ref: ${target}\n`);
  }
}

// Finds the files that a settings file pulls in, such as a shared configuration or a set-up script with a plain name.
import { posix } from "node:path";
import { lineage, parentOf } from "../edits.ts";
import type { Versions } from "./commands.ts";
import { kindByName } from "./names.ts";

/** A word that loads files, and what follows it up to the end of its value. */
const LOADS =
  /\b(?:require|import|from|extends|preset|setupFiles\w*|global(?:Setup|Teardown))\b["']?[\s:=(]*(\[[^\]]{0,2000}\]|["'][^"'\n]*["'])/g;
const MAX_FOLDERS = 200;

/** The paths come without their endings, since a reference may leave those out. Only folders above a change are searched. */
export async function referencedBySettings(versions: Versions): Promise<Set<string>> {
  const folders = new Set(versions.changed.flatMap(({ path }) => lineage(parentOf(path))));
  const referenced = new Set<string>();
  for (const folder of [...folders].slice(0, MAX_FOLDERS)) {
    const paths = versions.namesIn(folder).map((name) => posix.join(folder, name));
    for (const path of paths.filter((each) => kindByName(each) === "settings")) {
      const values = [...(await versions.before(path)).matchAll(LOADS)].map(([, value = ""]) => value);
      const relative = values.flatMap((value) => value.match(/(?<=["'])(?:<rootDir>|\.\.?)\/[^"']+/g) ?? []);
      for (const each of relative) referenced.add(withoutEnding(posix.join(folder, each.replace("<rootDir>", "."))));
    }
  }
  // A configuration may read the project's version from there.
  referenced.delete("package");
  return referenced;
}

export function withoutEnding(path: string): string {
  return path.replace(/\.(json|[cm]?[jt]sx?|ya?ml)$/, "");
}

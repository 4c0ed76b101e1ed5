// A hidden folder looks empty, so the job's shell leaves `~/.aws/*` as it is. A command that runs outside needs the matches.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { matchesName } from "../../core/risk/wildcard.ts";
import { isHidden, type Mount } from "../../core/sandbox/mounts.ts";
import { isLiteral } from "../../core/shell/text.ts";
import { entriesOf } from "../files.ts";
import { realPath } from "../real-path.ts";

/** Any other argument comes back as it is, and so does a glob that matches nothing. */
export function expandIfHidden(arg: string, mounts: readonly Mount[]): string[] {
  const names = arg.split("/");
  const firstGlob = names.findIndex((name) => !isLiteral(name));
  if (!arg.startsWith("/") || firstGlob < 0) return [arg];
  const folder = join("/", ...names.slice(0, firstGlob));
  if (!isHidden(mounts, realPath(folder))) return [arg];

  let paths = [folder];
  for (const glob of names.slice(firstGlob)) paths = paths.flatMap((path) => matchesIn(path, glob));
  return paths.length > 0 ? paths.sort() : [arg];
}

function matchesIn(folder: string, glob: string): string[] {
  if (isLiteral(glob)) return [join(folder, glob)].filter((path) => existsSync(path));
  return entriesOf(folder)
    .filter(({ name }) => matchesName(glob, name))
    .map(({ name }) => join(folder, name));
}

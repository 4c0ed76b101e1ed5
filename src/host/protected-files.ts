import { join } from "node:path";
import picomatch from "picomatch";
import { childOf, TOP } from "../core/edits.ts";
import { below } from "../core/paths.ts";
import { anchored, isProtected } from "../core/protect.ts";
import { entriesOf } from "./files.ts";
import { realPath } from "./real-path.ts";

/** These are not searched, unless a glob leads into them by name. */
const NOT_SEARCHED = /^(\.git|\.belay|node_modules|\.?venv)$/;

/** The absolute paths of the outermost files and folders that exist now and are protected, and of their links' targets. */
export function findProtected(workspace: string, globs: readonly string[]): string[] {
  const bases = globs.map((glob) => picomatch.scan(anchored(glob)).base).map((base) => join(workspace, base));
  const found: string[] = [];
  const folders = globs.length > 0 ? [TOP] : [];
  for (const folder of folders) {
    for (const entry of entriesOf(join(workspace, folder))) {
      const path = childOf(folder, entry.name);
      const absolute = join(workspace, path);
      const leadsToBase = bases.some((base) => below(absolute, base) !== null);
      const isBelowBase = !NOT_SEARCHED.test(entry.name) && bases.some((base) => below(base, absolute) !== null);
      if (!leadsToBase && !isBelowBase) continue;
      if (isProtected(globs, path)) found.push(...new Set([absolute, realPath(absolute)]));
      else if (entry.isDirectory()) folders.push(path);
    }
  }
  return found;
}

import { existsSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { TOP } from "../core/edits.ts";
import { below } from "../core/paths.ts";
import { realPath } from "../host/real-path.ts";

/** Paths as a rollback lists them. A person may copy one from that list, or give it from the folder that they are in. */
export function pathsIn(workspace: string, given: readonly string[] = []): string[] {
  return given.map((path) => {
    const fromHere = join(realPath(dirname(resolve(path))), basename(resolve(path)));
    const isFromHere =
      below(workspace, fromHere) !== null && (existsSync(fromHere) || !existsSync(resolve(workspace, path)));
    return relative(workspace, isFromHere ? fromHere : resolve(workspace, path)) || TOP;
  });
}

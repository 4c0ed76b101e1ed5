// Puts a sandbox's mounts in order. The deepest mount decides for a path, and among equals the one that is listed last.
import { posix } from "node:path";
import { below } from "../paths.ts";

/** `path` is a real path. With a `source`, the sandbox shows that file or folder in its place. */
export interface Mount {
  path: string;
  /**
   * `freeze` makes a path read-only if it would be writable. `cover` shows a read-only `source` in place of a secret.
   * `hide` shows an empty folder that is read-only, and `private` one that is writable.
   */
  kind: "write" | "read" | "freeze" | "cover" | "hide" | "private";
  source?: string;
}

/** `mounts` must come from `arrange`. */
export function mountAt(mounts: readonly Mount[], path: string): Mount | undefined {
  return mounts.findLast((mount) => below(mount.path, path) !== null);
}

/** Whether the job can change the machine's own file at this path. */
export function isWritable(mounts: readonly Mount[], path: string): boolean {
  const mount = mountAt(mounts, path);
  return mount?.kind === "write" && mount.source === undefined;
}

export function isHidden(mounts: readonly Mount[], path: string): boolean {
  const kind = mountAt(mounts, path)?.kind;
  return kind === "cover" || kind === "hide" || kind === "private";
}

/**
 * Outermost first, and without the mounts that would change nothing. A mount could be got rid of by renaming a folder
 * above it, so each such folder becomes a mount too. A file cannot be renamed from one mount to another, which is why
 * the folders above the `busy` ones are left alone.
 */
export function arrange(wanted: readonly Mount[], busy: readonly string[] = []): Mount[] {
  const mounts: Mount[] = [];
  for (const mount of outermostFirst(wanted)) {
    const outer = mountAt(mounts, mount.path);
    if (outer && !isNeeded(mount, outer)) continue;
    if (outer && isWritable(mounts, mount.path)) {
      const between = foldersBetween(outer.path, mount.path);
      const pinned = between.filter((folder) => !busy.some((each) => below(folder, each) !== null));
      mounts.push(...pinned.map((path): Mount => ({ path, kind: "write" })));
    }
    mounts.push(mount);
  }
  return mounts;
}

export function outermostFirst(mounts: readonly Mount[]): Mount[] {
  const depthOf = ({ path }: Mount): number => (path === "/" ? 0 : path.split("/").length);
  return mounts.toSorted((one, other) => depthOf(one) - depthOf(other));
}

function isNeeded(mount: Mount, outer: Mount): boolean {
  const isConcealed = outer.kind === "cover" || outer.kind === "hide" || outer.kind === "private";
  if (mount.kind === "freeze") return outer.kind === "write";
  if (mount.kind === "read") return isConcealed || outer.kind === "write" || mount.source !== undefined;
  if (mount.kind === "write") return true;
  return !isConcealed;
}

function foldersBetween(outer: string, inner: string): string[] {
  const folder = posix.dirname(inner);
  return below(outer, folder) ? [...foldersBetween(outer, folder), folder] : [];
}

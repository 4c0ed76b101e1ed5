/** The workspace itself. Paths here are relative to the workspace, with `/` between names. */
export const TOP = ".";

export type UncoveredReason = "ignored" | "too_large" | "special_file" | "unreadable" | "excluded" | "no_room";

/** What a call is about to do to a path. A path is `moved` or `deleted` only if nothing writes to it first. */
export type Fate = "overwritten" | "moved" | "deleted";

export interface Uncovered {
  path: string;
  reason: UncoveredReason;
}

/** What a snapshot knows of one path. `uncovered` means "not captured", which is never `absent`. */
export type Version =
  | { kind: "absent" }
  /** With `unsaved`, the snapshot can tell whether the file has changed, but did not store its content. */
  | { kind: "file"; mode: number; size: number; hash: string; unsaved?: UncoveredReason }
  | { kind: "link"; target: string }
  | { kind: "folder"; mode: number }
  | { kind: "uncovered"; reason: UncoveredReason };

export const ABSENT = { kind: "absent" } as const;

export interface Edit {
  path: string;
  before: Version;
  after: Version;
}

export interface FileChange {
  /** A folder's path ends in `/`. */
  path: string;
  change: "added" | "modified" | "deleted";
}

export function sameVersion(a: Version, b: Version): boolean {
  switch (a.kind) {
    case "file":
      return b.kind === "file" && a.hash === b.hash && a.mode === b.mode;
    case "link":
      return b.kind === "link" && a.target === b.target;
    case "folder":
      return b.kind === "folder" && a.mode === b.mode;
    default:
      return a.kind === b.kind;
  }
}

export function isKnown({ before, after }: Edit): boolean {
  return before.kind !== "uncovered" && after.kind !== "uncovered";
}

export function childOf(folder: string, name: string): string {
  return folder === TOP ? name : `${folder}/${name}`;
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0)) || TOP;
}

/** The path and every folder above it, nearest first. */
export function lineage(path: string): string[] {
  return path === TOP ? [TOP] : [path, ...lineage(parentOf(path))];
}

export function isWithin(path: string, folders: ReadonlySet<string>): boolean {
  return folders.size > 0 && lineage(path).some((above) => folders.has(above));
}

/** Orders a folder before its contents. */
export function byPath(a: { path: string }, b: { path: string }): number {
  if (a.path === b.path) return 0;
  return a.path === TOP || (b.path !== TOP && a.path < b.path) ? -1 : 1;
}

/**
 * Joins each path's edits, given oldest first, into unbroken runs, and drops the runs that end where they began. A run
 * breaks where someone else changed the path. A run whose first version was not captured is not extended, because the
 * version that it ends with is the earliest that can be restored.
 */
export function runsByPath(edits: readonly Edit[]): Map<string, Edit[]> {
  const history = new Map<string, Edit[]>();
  for (const edit of edits) {
    const runs = history.get(edit.path) ?? [];
    const last = runs.at(-1);
    const continues = last && last.before.kind !== "uncovered" && sameVersion(last.after, edit.before);
    const run = continues ? { ...edit, before: last.before } : edit;
    if (continues) runs.pop();
    if (!sameVersion(run.before, run.after)) runs.push(run);
    history.set(edit.path, runs);
  }
  return history;
}

/** An added or deleted folder is listed only if no path inside it is listed. */
export function netChanges(edits: readonly Edit[]): FileChange[] {
  const net = [...runsByPath(edits).values()].flatMap((runs) => {
    const known = runs.filter(isKnown);
    const [first, last] = [known[0], known.at(-1)];
    return first && last && !sameVersion(first.before, last.after) ? [{ ...last, before: first.before }] : [];
  });
  const implied = new Set(net.map(({ path }) => parentOf(path)));
  return net.sort(byPath).flatMap(({ path, before, after }): FileChange[] => {
    const change = before.kind === "absent" ? "added" : after.kind === "absent" ? "deleted" : "modified";
    const isFolder = [before, after].every(({ kind }) => kind === "folder" || kind === "absent");
    if (!isFolder) return [{ path, change }];
    return change !== "modified" && implied.has(path) ? [] : [{ path: `${path}/`, change }];
  });
}

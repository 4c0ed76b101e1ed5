import {
  ABSENT,
  byPath,
  type Edit,
  isWithin,
  lineage,
  parentOf,
  runsByPath,
  sameVersion,
  TOP,
  type Uncovered,
  type Version,
} from "./edits.ts";

export type Restorable = Extract<Version, { kind: "file" | "link" | "folder" }>;

/** `from` is the version that may be destroyed. If the path holds anything else, it must be left alone. */
export type PathRestore =
  | { action: "restore"; path: string; from: Version; to: Restorable }
  | { action: "remove"; path: string; from: Version };

export interface Conflict {
  path: string;
  /**
   * `changed`: someone else changed it after the agent did. `not_empty`: the folder holds something that stays.
   * `no_parent`: its folder is gone, or is no longer a folder. `not_saved`: its earlier content was never stored.
   */
  reason: "changed" | "not_empty" | "no_parent" | "not_saved";
}

export interface Rollback {
  /** Folders come before their contents. */
  steps: PathRestore[];
  conflicts: Conflict[];
  /** Paths that are left as they are, because a version of theirs was never captured. */
  uncovered: Uncovered[];
}

interface Present {
  /** Of each edited path and its parent. */
  versions: ReadonlyMap<string, Version>;
  /** The paths directly inside each edited folder, captured or not. */
  contents: ReadonlyMap<string, readonly string[]>;
  /** The hashes of earlier contents that cannot be had. */
  lost?: ReadonlySet<string>;
}

/** Plans undoing `edits`, given oldest first, without destroying anything that they did not make. */
export function planRollback(edits: readonly Edit[], present: Present): Rollback {
  const steps = new Map<string, PathRestore>();
  const conflicts: Conflict[] = [];
  const now = (path: string): Version => present.versions.get(path) ?? ABSENT;
  const refuse = (path: string, reason: Conflict["reason"]): void => {
    steps.delete(path);
    conflicts.push({ path, reason });
  };

  for (const { path, before: to, after, interrupted } of reversals(edits)) {
    const from = now(path);
    if (sameVersion(from, to) || from.kind === "uncovered" || to.kind === "uncovered") continue;
    if (interrupted || !sameVersion(from, after)) refuse(path, "changed");
    else if (to.kind === "file" && present.lost?.has(to.hash)) refuse(path, "not_saved");
    else if (to.kind === "absent") steps.set(path, { action: "remove", path, from });
    else steps.set(path, { action: "restore", path, from, to });
  }

  const ordered = [...steps.values()].sort(byPath);
  const versionAfter = (path: string): Version => {
    const planned = steps.get(path);
    if (!planned) return now(path);
    return planned.action === "restore" ? planned.to : ABSENT;
  };
  for (const { path } of ordered.toReversed()) {
    const keepsSomething = present.contents.get(path)?.some((inner) => steps.get(inner)?.action !== "remove");
    if (keepsSomething && versionAfter(path).kind !== "folder") refuse(path, "not_empty");
  }
  for (const { path, action } of ordered) {
    const needsParent = action === "restore" && path !== TOP && steps.has(path);
    if (needsParent && versionAfter(parentOf(path)).kind !== "folder") refuse(path, "no_parent");
  }

  return {
    steps: ordered.filter(({ path }) => steps.has(path)),
    conflicts: conflicts.sort(byPath),
    uncovered: outermost(edits.flatMap(({ path, before, after }) => gapsIn(path, [before, after, now(path)]))),
  };
}

/** Merges lists of uncovered paths: each is named once, and not at all if a folder above it is. */
export function outermost(gaps: readonly Uncovered[]): Uncovered[] {
  const unique = new Map(gaps.map((gap) => [gap.path, gap]));
  const paths = new Set(unique.keys());
  return [...unique.values()].filter(({ path }) => path === TOP || !isWithin(parentOf(path), paths)).sort(byPath);
}

function gapsIn(path: string, versions: readonly Version[]): Uncovered[] {
  return versions.flatMap((version) => (version.kind === "uncovered" ? [{ path, reason: version.reason }] : []));
}

/** `before` is the version to go back to, and `after` the one that the agent left. */
interface Reversal extends Edit {
  interrupted: boolean;
}

function reversals(edits: readonly Edit[]): Reversal[] {
  const runs = runsByPath(edits);
  const unseenAtFirst = pathsOf([...runs.values()].flat(), ({ before }) => before.kind === "uncovered");
  const deletedUnseen = pathsOf(edits, ({ before, after }) => before.kind === "uncovered" && after.kind === "absent");
  const wanted = new Map<string, Reversal>();

  for (const [path, all] of runs) {
    const [first, ...later] = all.filter(({ before }) => before.kind !== "uncovered");
    if (!first || (first.before.kind === "absent" && isWithin(path, unseenAtFirst))) continue;
    const left = (later.at(-1) ?? first).after;
    if (left.kind === "uncovered" && !isWithin(path, deletedUnseen)) continue;
    const after = left.kind === "uncovered" ? ABSENT : left;
    wanted.set(path, { path, before: first.before, after, interrupted: later.length > 0 });
  }
  return withNeededFolders(wanted, edits);
}

/** A folder that the agent made has to stay, or return, when a human's file is to be restored into it. */
function withNeededFolders(wanted: Map<string, Reversal>, edits: readonly Edit[]): Reversal[] {
  const needed = new Set(
    [...wanted.values()].flatMap(({ path, before }) => (before.kind === "absent" ? [] : lineage(parentOf(path)))),
  );
  for (const { path, before, after } of edits) {
    if (before.kind !== "absent" || after.kind !== "folder" || !needed.has(path)) continue;
    const reversal = wanted.get(path) ?? { path, before: ABSENT, after: ABSENT, interrupted: false };
    if (reversal.before.kind === "absent") wanted.set(path, { ...reversal, before: after });
  }
  return [...wanted.values()];
}

function pathsOf(edits: readonly Edit[], test: (edit: Edit) => boolean): Set<string> {
  return new Set(edits.filter(test).map(({ path }) => path));
}

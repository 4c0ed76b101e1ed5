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
  reason: /** Someone else changed it after the job did. */
    | "changed"
    /** Someone else changed it between two of the job's changes, so it goes back only as far as their version. */
    | "edited_between"
    /** The folder holds something that stays. */
    | "not_empty"
    /** Its folder is gone, or is no longer a folder. */
    | "no_parent"
    /** Its earlier content was never stored. */
    | "not_saved"
    /** The person asked to keep it. */
    | "spared";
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
export function planRollback(
  edits: readonly Edit[],
  present: Present,
  spared: ReadonlySet<string> = new Set(),
): Rollback {
  const steps = new Map<string, PathRestore>();
  const conflicts: Conflict[] = [];
  const partial: string[] = [];
  const now = (path: string): Version => present.versions.get(path) ?? ABSENT;
  const refuse = (path: string, reason: Conflict["reason"]): void => {
    steps.delete(path);
    conflicts.push({ path, reason });
  };

  for (const { path, before: to, after, interrupted } of reversals(edits)) {
    const from = now(path);
    if (from.kind === "uncovered" || to.kind === "uncovered") continue;
    if (sameVersion(from, to)) {
      if (interrupted) refuse(path, "edited_between");
    } else if (isWithin(path, spared)) refuse(path, "spared");
    else if (!sameVersion(from, after)) refuse(path, "changed");
    else if (to.kind === "file" && present.lost?.has(to.hash)) refuse(path, "not_saved");
    else {
      steps.set(path, to.kind === "absent" ? { action: "remove", path, from } : { action: "restore", path, from, to });
      if (interrupted) partial.push(path);
    }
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

  for (const path of partial) if (steps.has(path)) conflicts.push({ path, reason: "edited_between" });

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
    const seen = all.filter(({ before }) => before.kind !== "uncovered");
    const last = seen.at(-1);
    if (!last || (last.before.kind === "absent" && isWithin(path, unseenAtFirst))) continue;
    if (last.after.kind === "uncovered" && !isWithin(path, deletedUnseen)) continue;
    const after = last.after.kind === "uncovered" ? ABSENT : last.after;
    wanted.set(path, { path, before: last.before, after, interrupted: seen.length > 1 });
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

/** An edit, and whether it may have been a person's, because it was made while a script ran. */
export interface AttributedEdit extends Edit {
  isUncertain: boolean;
}

export interface Copy {
  path: string;
  version: Extract<Version, { kind: "file" | "link" }>;
}

/**
 * What a person may have written and the workspace will not hold after the rollback, newest first: the results of
 * uncertain edits, and the person's versions that the job overwrote.
 */
export function versionsToKeep(
  edits: readonly AttributedEdit[],
  { steps, conflicts }: Rollback,
  present: Present,
): Copy[] {
  const final = new Map(present.versions);
  for (const step of steps) final.set(step.path, step.action === "restore" ? step.to : ABSENT);
  const spared = new Set(conflicts.filter(({ reason }) => reason === "spared").map(({ path }) => path));
  const lastSeen = new Map<string, Version>();
  const candidates: { path: string; version: Version }[] = [];
  for (const { path, before, after, isUncertain } of edits) {
    const last = lastSeen.get(path);
    if (last ? !sameVersion(last, before) : !spared.has(path)) candidates.push({ path, version: before });
    if (isUncertain) candidates.push({ path, version: after });
    lastSeen.set(path, after);
  }
  return candidates.reverse().flatMap(({ path, version }) => {
    const hasContent = version.kind === "file" || version.kind === "link";
    return hasContent && !sameVersion(version, final.get(path) ?? ABSENT) ? [{ path, version }] : [];
  });
}

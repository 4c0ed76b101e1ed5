// The paths that a job may read and run, but not change. Globs and paths here are relative to the workspace.
import { lineage, TOP } from "./edits.ts";
import { matchesGlob } from "./glob.ts";

/** Why this cannot be a glob for `protect`, or null. */
export function protectProblem(glob: string): string | null {
  if (/^[/~]|(^|\/)\.\.(\/|$)/.test(glob))
    return "must be relative to the workspace and stay inside it, such as test/**";
  if (glob.startsWith("!")) return "cannot begin with `!`. List only what is protected";
  return /\\\w/.test(glob) ? "must have `/` between folders, such as test/**" : null;
}

/** A glob covers all that is inside a folder which it matches. One without a `/` holds in every folder. */
export function isProtected(globs: readonly string[], path: string): boolean {
  const paths = lineage(path.replace(/\/$/, "") || TOP);
  // Names such as `app/(auth)` and `[...slug]` are common, so brackets may also stand for themselves.
  const readings = globs.map(anchored).flatMap((glob) => [glob, glob.replace(/[()[\]]/g, "\\$&")]);
  return readings.some((glob) => paths.some((each) => matchesGlob(glob, each)));
}

export function anchored(glob: string): string {
  const trimmed = glob.trim().replace(/\/$/, "");
  if (trimmed === ".") return "**";
  return trimmed.includes("/") ? trimmed.replace(/^\.\//, "") : `**/${trimmed}`;
}

import { posix } from "node:path";
import { matchesGlob } from "../glob.ts";
import { below } from "../paths.ts";
import { matchesName } from "./wildcard.ts";

export interface PathPolicy {
  workspace: string;
  home: string;
  /** The first stands for `$TMPDIR`. */
  tempDirs: readonly string[];
  /** Absolute files and folders that no call may change: Belay's configuration and state, agents' hook settings. */
  protectedPaths: readonly string[];
  /** Whether a protected path is an agent's settings file that does not exist, so that no glob can expand to it. */
  isAbsentSetting?(path: string): boolean;
  /** Absolute folders that no call may even read: Belay's state and keys. */
  hiddenPaths: readonly string[];
  /** What the job may read and run but not change: globs from the workspace, and the absolute paths that match now. */
  protect: { globs: readonly string[]; existing(): readonly string[] };
  /** Where agents keep their plans: a folder, and a glob of the files in that folder. */
  planFiles: readonly PlanFiles[];
  /** Resolves symbolic links in an absolute path, existing or not. */
  realPath(path: string): string;
  /** The text of a regular file of at most `MAX_FILE_BYTES`. Null for anything else. Never waits or throws. */
  readFile(path: string): string | null;
  /** Whether the job started the process that its agent knows by this id. The agent and Belay do not count. */
  ownsProcess(pid: number): boolean;
}

export interface PlanFiles {
  folder: string;
  glob: string;
}

export const MAX_FILE_BYTES = 200_000;

/** The kernel refuses a longer path, so such a path is never looked up. */
export const MAX_PATH_CHARS = 4096;

const resolved = new WeakMap<PathPolicy, PathPolicy>();

/** The same policy with symbolic links resolved. Where a protected path is a link, its target is protected too. */
export function withRealPaths(pathPolicy: PathPolicy): PathPolicy {
  const known = resolved.get(pathPolicy);
  if (known) return known;
  const real = (path: string) => locate(path, true, pathPolicy);
  const bothEnds = (paths: readonly string[]) => [
    ...new Set(paths.flatMap((path) => [locate(path, false, pathPolicy), real(path)])),
  ];
  const result: PathPolicy = {
    workspace: real(pathPolicy.workspace),
    home: real(pathPolicy.home),
    tempDirs: pathPolicy.tempDirs.map(real),
    protectedPaths: bothEnds([...pathPolicy.protectedPaths, ...pathPolicy.hiddenPaths]),
    isAbsentSetting: (path) => pathPolicy.isAbsentSetting?.(path) ?? false,
    hiddenPaths: bothEnds(pathPolicy.hiddenPaths),
    protect: pathPolicy.protect,
    planFiles: pathPolicy.planFiles,
    realPath: (path) => pathPolicy.realPath(path),
    readFile: (path) => pathPolicy.readFile(path),
    ownsProcess: (pid) => pathPolicy.ownsProcess(pid),
  };
  resolved.set(pathPolicy, result);
  return result;
}

/** `path` is a real path, so a link among the plans that leads elsewhere is no plan. */
export function isPlanFile(path: string, pathPolicy: PathPolicy): boolean {
  if (!path.endsWith(".md")) return false;
  return pathPolicy.planFiles.some(({ folder, glob }) =>
    matchesGlob(glob, below(pathPolicy.realPath(folder), path) ?? ""),
  );
}

/** Where the kernel would end up: `link/..` is the parent of the link's target, not the folder of the link. */
export function locate(path: string, followLast: boolean, pathPolicy: PathPolicy): string {
  let at = "";
  for (const name of path.split("/")) {
    if (name === "..") at = posix.dirname(pathPolicy.realPath(at || "/")).replace(/\/$/, "");
    else if (name !== "" && name !== ".") at += `/${name}`;
  }
  if (at === "" || followLast || /\/\.?$/.test(path)) return pathPolicy.realPath(at || "/");
  return posix.join(pathPolicy.realPath(posix.dirname(at)), posix.basename(at));
}

/**
 * How a path or glob lies to a target: at or `inside` the target, `above` the target, or apart (null).
 * A `**` sweep could find anything anywhere, so it reaches the target only by spelling out its name.
 */
export function reach(glob: string, target: string): "inside" | "above" | null {
  const [globs, names] = [glob.split("/").filter(Boolean), target.split("/").filter(Boolean)];
  for (const [at, name] of names.entries()) {
    const segment = globs[at];
    if (segment === undefined || (segment === "**" && at === globs.length - 1)) return "above";
    if (segment === "**") return names.includes(globs.at(-1) ?? "", at) ? "inside" : null;
    if (!matchesName(segment, name)) return null;
  }
  return "inside";
}

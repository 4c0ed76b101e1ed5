import { posix } from "node:path";
import picomatch from "picomatch";
import { matchesGlob } from "../glob.ts";
import { memoize } from "../memoize.ts";
import { below } from "../paths.ts";
import { expandHome, isKnown } from "../shell/text.ts";
import { type Access, isRemoving } from "./impacts.ts";
import { locate, type PathPolicy, reach } from "./path-policy.ts";
import { matchesName } from "./wildcard.ts";

/** One path that a call uses. */
export interface PathUse {
  access: Access;
  /** The path as the call gives it, made absolute. */
  given: string;
  /** The path with links resolved, up to its first unknown part. */
  real: string;
}

const partsOf = memoize((glob: string) => picomatch.scan(glob));

/** For an `allow` rule: the path is resolved, and the pattern matches it from the workspace or from the root. */
export function isPathExactly(pattern: string, { real }: PathUse, pathPolicy: PathPolicy): boolean {
  if (!isKnown(real)) return false;
  const { root, glob } = anchor(pattern, pathPolicy);
  const relative = below(root, real);
  return relative !== null && (takesAll(glob) || matchesGlob(glob, relative));
}

/**
 * For a `deny` or `ask` rule. The rule also holds for what is inside a matching folder, for a glob that could match
 * the rule's path, and for removing a folder above that path. A pattern without a `/` holds in every folder.
 */
export function isPathCovered(pattern: string, use: PathUse, pathPolicy: PathPolicy): boolean {
  const name = withoutLastSlash(pattern);
  if (isBareName(name) && namesIn(use, pathPolicy).some((each) => mayHaveName(each, name))) return true;

  const { root, glob } = anchor(pattern, pathPolicy);
  const relative = below(root, use.real);
  if (relative !== null) return takesAll(glob) || matchesGlob(glob, relative) || matchesGlob(`${glob}/**/*`, relative);
  if (!use.real.startsWith("/") || !takesAll(glob)) return false;
  const lies = reach(use.real, root);
  return lies === "inside" || (lies === "above" && isRemoving(use.access));
}

/** The folder under which a pattern's matches lie. For a bare name, those outside the workspace cannot be listed. */
export function rootOfPattern(pattern: string, pathPolicy: PathPolicy): string {
  return isBareName(withoutLastSlash(pattern)) ? pathPolicy.workspace : anchor(pattern, pathPolicy).root;
}

function isBareName(name: string): boolean {
  return !name.includes("/") && !/^(~|\.\.?|\*\*?)$/.test(name);
}

/** Splits a pattern into the real folder that it starts in, and the glob below that folder. */
function anchor(pattern: string, pathPolicy: PathPolicy): { root: string; glob: string } {
  const { base, glob } = partsOf(withoutLastSlash(pattern));
  const folder = posix.resolve(pathPolicy.workspace, expandHome(base, pathPolicy.home));
  return { root: locate(folder, true, pathPolicy), glob };
}

function takesAll(glob: string): boolean {
  return glob === "" || glob === "**";
}

function withoutLastSlash(pattern: string): string {
  return pattern.replace(/(?<=.)\/$/, "");
}

/** Outside the workspace only the last name counts. A rule for `tmp` or `lib` does not mean the system's folders. */
function namesIn({ given, real }: PathUse, { workspace }: PathPolicy): string[] {
  const relative = below(workspace, real);
  if (relative === "") return [];
  const names = relative === null ? [posix.basename(real)] : relative.split("/");
  return [...names, posix.basename(given)];
}

/** A bare `*` could match any name in any folder, which is too little to go by. */
function mayHaveName(name: string, pattern: string): boolean {
  return matchesGlob(pattern, name) || (/[^*]/.test(name) && matchesName(name, pattern));
}

import { matchesGlob } from "./glob.ts";
import type { Role } from "./roles.ts";

/** Where a job may write: globs below a folder, or all of it. */
export interface WriteScope {
  workspace: string;
  write: Role["write"];
}

const SPECIAL = /[*?[\]{}()!+@\\]/;

/**
 * Whether two jobs might write the same file. Two globs count as separate only if their literal starts or ends differ.
 */
export function scopesOverlap(a: WriteScope, b: WriteScope): boolean {
  const globsOf = ({ workspace, write }: WriteScope): { start: string; end: string }[] =>
    (write ?? ["**"]).map((glob) => {
      const parts = glob.split(SPECIAL);
      // `**/` may match nothing, its slash included.
      return { start: `${workspace}/${parts[0]}`, end: (parts.at(-1) ?? "").replace(/^\//, "") };
    });
  return globsOf(a).some((one) =>
    globsOf(b).some(
      (other) =>
        (one.start.startsWith(other.start) || other.start.startsWith(one.start)) &&
        (one.end.endsWith(other.end) || other.end.endsWith(one.end)),
    ),
  );
}

/** Whether `role` can do nothing that `outer` cannot. In doubt, the answer is no. */
export function roleWithin(role: Role, outer: Role): boolean {
  return globsWithin(role.write, outer.write) && globsWithin(role.tools, outer.tools);
}

function globsWithin(globs: readonly string[] | null, outer: readonly string[] | null): boolean {
  if (outer === null || globs === null) return outer === null;
  const covers = (wide: string, glob: string): boolean => {
    if (!SPECIAL.test(glob)) return matchesGlob(wide, glob);
    return wide === glob || (/(^|\/)\*\*$/.test(wide) && glob.startsWith(wide.slice(0, -2)));
  };
  return globs.every((glob) => outer.some((wide) => covers(wide, glob)));
}

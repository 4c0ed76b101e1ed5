// Which changes in the workspace an operation may call its own.
import { type FileChange, isWithin, lineage } from "../../core/edits.ts";
import { GIT_STATE } from "../../core/git-state.ts";
import type { Footprint } from "../../core/risk/footprint.ts";
import type { Named } from "../../host/snapshots/index.ts";

/** `GIT_STATE` stands for git's state among the paths. */
export interface Claim {
  mayHaveChanged(path: string): boolean;
  /** A change at or beneath these paths is surely the agent's. */
  certain: readonly string[];
  /** New paths that the call names. */
  created?: readonly string[];
  /** If the call takes longer, nothing is certain: it has probably waited for a person, who may have been editing. */
  certainForMs?: number;
}

/** For a script, a plain program or a background command. */
export const ANYTHING: Claim = { mayHaveChanged: () => true, certain: [] };

export const ANY_FILE: Claim = { mayHaveChanged: (path) => path !== GIT_STATE, certain: [] };

export function claimOfCall({ unnamed }: Footprint, { reach, certain, created }: Named): Claim {
  if (unnamed !== "nothing")
    return { ...ANYTHING, created, certain: unnamed === "git" ? [...certain, GIT_STATE] : certain };
  // On some file systems, `README` and `readme` are one file.
  const reached = new Set(reach.map((path) => path.toLowerCase()));
  const above = new Set([...reached].flatMap(lineage));
  const mayHaveChanged = (path: string): boolean =>
    path !== GIT_STATE && (above.has(path.toLowerCase()) || isWithin(path.toLowerCase(), reached));
  return { mayHaveChanged, certain, created };
}

/** A check may run for minutes, in which a person works on. Only a path that the job had changed is still the job's. */
export function claimOfCheck(changes: readonly FileChange[], alsoOwn: readonly string[] = []): Claim {
  const own = new Set([...changes.map(({ path }) => path), ...alsoOwn]);
  return { mayHaveChanged: (path) => own.has(path), certain: [] };
}

/** For calls that have overlapped for this long. */
export function joinClaims(claims: readonly Claim[], lastedMs: number): Claim {
  const certainOf = ({ certain, certainForMs = Number.POSITIVE_INFINITY }: Claim): readonly string[] =>
    lastedMs > certainForMs ? [] : certain;
  const isGitInDoubt = claims.some((each) => each.mayHaveChanged(GIT_STATE) && !certainOf(each).includes(GIT_STATE));
  return {
    mayHaveChanged: (path) => claims.some((each) => each.mayHaveChanged(path)),
    certain: [...new Set(claims.flatMap(certainOf))].filter((path) => path !== GIT_STATE || !isGitInDoubt),
  };
}

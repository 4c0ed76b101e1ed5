import type { JobRecord } from "../supervisor/jobs/record.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, blocked: 3, waiting: 4, refused: 5 } as const;

/** A job that is still queued when its command returns is waiting for a person, or was not waited for. */
export function exitCodeOf({ state, needs_person }: Pick<JobRecord, "state" | "needs_person">): number {
  if (state === "queued" || state === "dropped") return needs_person ? EXIT.blocked : EXIT.refused;
  return state === "done" || state === "blocked" || state === "waiting" ? EXIT[state] : EXIT.failed;
}

import type { JobRecord } from "../supervisor/jobs/record.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, blocked: 3, waiting: 4, refused: 5 } as const;

export function exitCodeOf({ state, needs_person }: Pick<JobRecord, "state" | "needs_person">): number {
  if (state === "queued") return needs_person ? EXIT.blocked : EXIT.done;
  return state === "done" || state === "blocked" || state === "waiting" ? EXIT[state] : EXIT.failed;
}

import type { JobState } from "../core/job.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, blocked: 3, waiting: 4, refused: 5 } as const;

export function exitCodeOf(state: JobState): number {
  return state === "done" || state === "blocked" || state === "waiting" ? EXIT[state] : EXIT.failed;
}

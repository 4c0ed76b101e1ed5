import type { Ask } from "../guard/context.ts";
import type { Watcher } from "../jobs/watcher.ts";
import type { Loop } from "../runners/library.ts";

/**
 * How a caller, such as a command or the library, follows and stops the jobs that it runs. Aborting `signal` cancels
 * them.
 */
export interface RunControls {
  watcher: Watcher;
  signal: AbortSignal;
  /** Leave a job in the queue, and return, if it is held for a breaker or a daily cap. */
  noWait?: boolean | undefined;
  /** Start nothing more, except what a running job waits for. */
  leaving?: AbortSignal | undefined;
  /** Stop the agents now, and leave their jobs for another process to take up. */
  interrupt?: AbortSignal | undefined;
  ask?: Ask | undefined;
  loop?: Loop | undefined;
}

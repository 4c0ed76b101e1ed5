import type { Attempt } from "../../core/job.ts";
import type { Runtime } from "../runtime.ts";

/** Whether an attempt is still open although nobody supervises it. */
export function isOrphaned(rt: Runtime, attempt: Attempt): boolean {
  return (
    !attempt.end && (attempt.leaseExpiresAtMs < rt.clock.nowMs() || rt.launcher.isAlive(attempt.supervisor) === false)
  );
}

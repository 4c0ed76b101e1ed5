import { BEAT_MS, LEASE_MS } from "../../core/clock.ts";
import type { Attempt } from "../../core/job.ts";
import { isByHand } from "../../core/run-mode.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";

/** A supervisor that lives acts on a cancellation well within this time. */
const UNANSWERED_MS = 8 * BEAT_MS;

/** Whether an attempt is still open although nobody supervises it. */
export function isOrphaned(rt: Runtime, attempt: Attempt): boolean {
  const { end, why, cancelledBy, leaseExpiresAtMs, supervisor } = attempt;
  if (end) return false;
  const isAlive = rt.launcher.isAlive(supervisor);
  // While an agent that was started by hand lives, its next hook replaces a lost supervisor. A cancellation cannot wait
  // for that.
  if (isByHand(why) && isAlive)
    return cancelledBy !== null && rt.clock.nowMs() - lastRenewedMs(rt, attempt) > UNANSWERED_MS;
  return isAlive === false || leaseExpiresAtMs < leaseNowMs(rt);
}

/** When the attempt's lease was last renewed, by this machine's clock. */
export function lastRenewedMs({ store }: Runtime, { leaseExpiresAtMs }: Attempt): number {
  return leaseExpiresAtMs - LEASE_MS - (store.fleet?.skewMs() ?? 0);
}

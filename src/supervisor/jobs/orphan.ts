import { LEASE_MS } from "../../core/clock.ts";
import type { Attempt } from "../../core/job.ts";
import { isByHand } from "../../core/run-mode.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";

/** No process supervises an agent that was started by hand, so only a long silence shows that it has gone. */
const BY_HAND_SILENCE_MS = 12 * 3_600_000;

/** Whether an attempt is still open although nobody supervises it. */
export function isOrphaned(rt: Runtime, { end, why, leaseExpiresAtMs, supervisor }: Attempt): boolean {
  if (end) return false;
  if (isByHand(why)) return leaseExpiresAtMs + BY_HAND_SILENCE_MS < leaseNowMs(rt);
  return leaseExpiresAtMs < leaseNowMs(rt) || rt.launcher.isAlive(supervisor) === false;
}

/** When the attempt's lease was last renewed, by this machine's clock. */
export function lastRenewedMs({ store }: Runtime, { leaseExpiresAtMs }: Attempt): number {
  return leaseExpiresAtMs - LEASE_MS - (store.fleet?.skewMs() ?? 0);
}

import { type Effect, type EffectStatus, statusNow } from "../../core/effect.ts";
import { listAttempts } from "../../store/attempts.ts";
import type { Tx } from "../../store/tables.ts";
import { isOrphaned } from "../jobs/orphan.ts";
import type { Runtime } from "../runtime.ts";

/** An effect that is stored as `running` counts as `unknown` once its process is gone or its time is up. */
export async function currentStatus(
  rt: Runtime,
  tx: Tx,
  { project, status }: Effect,
  abandoned?: string,
): Promise<EffectStatus> {
  if (status.state !== "running") return status;
  const { token, process, within } = status.claim;
  const attempt = within && (await listAttempts(tx, { project, id: within.job }))[within.attempt - 1];
  // A launched agent's processes end with their attempt. A program that uses the library may live on.
  const diedWithJob = attempt && (attempt.end || isOrphaned(rt, attempt)) && rt.launcher.isAlive(process) !== true;
  return statusNow(
    status,
    token === abandoned || Boolean(diedWithJob) || rt.launcher.isAlive(process) === false,
    rt.clock.nowMs(),
  );
}

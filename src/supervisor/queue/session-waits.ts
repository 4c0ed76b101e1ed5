import { BelayError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { hasEnded } from "../../core/job.ts";
import { descendantsOf, jobsInState } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";

/** A job waits for its children, and a child for its session. A child that would close such a circle is refused. */
export async function refuseCircularWait(
  tx: Tx,
  { project, ancestors }: Pick<Job, "project" | "ancestors">,
  session: string,
): Promise<void> {
  const tenants = (await jobsInState(tx, project, "running")).filter((job) => job.session);
  const awaited = new Set([session]);
  for (const name of awaited) {
    const tenant = tenants.find((job) => job.session?.name === name);
    if (!tenant) continue;
    if (ancestors.includes(tenant.id)) {
      const why = name === session ? "is busy with the job that asks" : "is waiting for this job's own session";
      throw new BelayError("refused", `tmux session ${session} ${why}, so both would wait for ever. Name another.`);
    }
    for (const { status, session: wanted } of await descendantsOf(tx, tenant))
      if (wanted && !hasEnded(status.state)) awaited.add(wanted.name);
  }
}

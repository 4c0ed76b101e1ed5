import type { Config } from "../../config/load.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { CLOSED } from "../../core/breaker.ts";
import type { Job } from "../../core/job.ts";
import { jobsInState, updateJob } from "../../store/jobs.ts";
import { allLaneBreakers } from "../../store/lane-breakers.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { type BreakerRecord, resetBreaker } from "./breakers.ts";
import { saveBreakers } from "./lane-outcome.ts";
import { recordOfLane } from "./lanes.ts";

/** Closes all that goes by this name, a lane's or a script's. It needs no settings, since those may be broken. */
export async function resetNamed(
  rt: Runtime,
  project: string,
  context: string,
  config: Config | null,
): Promise<{ records: BreakerRecord[]; changed: boolean }> {
  const lanes = await resetLaneBreakers(rt, project, context, config?.lanes.get(context)?.lane.account ?? context);
  const script = await resetBreaker(rt, { project, context });
  return {
    records: [...lanes, ...(script.changed || lanes.length === 0 ? [script.record] : [])],
    changed: script.changed || lanes.length > 0,
  };
}

/** `name` is a breaker's context, or a lane: then its account's go too, and all whose last failure was on it. */
export async function resetLaneBreakers(
  rt: Runtime,
  project: string,
  name: string,
  account = name,
): Promise<BreakerRecord[]> {
  const contexts = [name, `quota:${account}`, `login:${account}`];
  const records = await rt.store.write({ project, id: PROJECT_CHAIN }, async (tx) => {
    const named = (await allLaneBreakers(tx, project)).filter(
      ({ context, lane }) => contexts.includes(context) || lane === name,
    );
    const reset = named.map((each) => ({ ...each, breaker: CLOSED, marks: [] }));
    await saveBreakers(rt, tx, project, reset, "reset", rt.actor);
    return reset.map((each) => recordOfLane(each, rt.clock.nowMs()));
  });
  await reopenForJobs(rt, project, name.replace(/^infra:/, ""));
  return records;
}

/** A job whose retries ran out stays off its lane for a while, whether or not the lane's breaker opened. */
async function reopenForJobs(rt: Runtime, project: string, lane: string): Promise<void> {
  const waits = ({ status, routing }: Job): boolean =>
    status.state === "queued" && typeof routing.excluded[lane] === "number";
  for (const key of (await rt.store.read((tx) => jobsInState(tx, project, "queued"))).filter(waits)) {
    await rt.store.write(key, async (tx) => {
      const job = await requireJob(tx, key);
      if (waits(job))
        await updateJob(tx, { ...job, routing: { ...job.routing, excluded: { ...job.routing.excluded, [lane]: 0 } } });
    });
  }
}

import type { Config } from "../../config/load.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { CLOSED } from "../../core/breaker.ts";
import type { Job } from "../../core/job.ts";
import { findBreaker } from "../../store/breakers.ts";
import { jobsInState, updateJob } from "../../store/jobs.ts";
import { allLaneBreakers } from "../../store/lane-breakers.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { type BreakerRecord, resetBreaker } from "./breakers.ts";
import { saveBreakers } from "./lane-outcome.ts";
import { recordOfLane } from "./lanes.ts";

/**
 * Closes a script's breaker, or a lane's. Without `of`, the name is a script's if a script has ever used it. `config` is
 * null if the settings are broken.
 */
export async function resetNamed(
  rt: Runtime,
  project: string,
  { context, of }: { context: string; of?: "script" | "lane" | undefined },
  config: Config | null,
): Promise<{ records: BreakerRecord[]; changed: boolean }> {
  const isScripts = of
    ? of === "script"
    : (await rt.store.read((tx) => findBreaker(tx, { project, context }))) !== null;
  const account = config?.lanes.get(context)?.lane.account ?? context;
  const lanes = isScripts ? [] : await resetLaneBreakers(rt, project, context, account);
  if (lanes.length > 0 || of === "lane") return { records: lanes, changed: lanes.length > 0 };
  const { record, changed } = await resetBreaker(rt, { project, context });
  return { records: [record], changed };
}

/**
 * `name` is a breaker's context or a lane. For a lane, this also closes its account's quota and login breakers, and
 * every breaker whose last failure was on that lane.
 */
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

/**
 * Lets queued jobs back onto a lane. A job whose retries ran out avoids its lane for a while, even if no breaker
 * opened.
 */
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

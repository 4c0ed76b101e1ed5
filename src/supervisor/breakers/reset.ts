import type { Config } from "../../config/load.ts";
import { resetLaneBreakers } from "../lanes/reset.ts";
import type { Runtime } from "../runtime.ts";
import { type BreakerRecord, resetBreaker } from "./breakers.ts";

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

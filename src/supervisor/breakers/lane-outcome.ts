import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { viewBreaker } from "../../core/breaker.ts";
import type { Job } from "../../core/job.ts";
import { applyOutcome, contextsAffected } from "../../core/lanes/apply-outcome.ts";
import { contextsOf, type LaneBreaker, newlyTripped } from "../../core/lanes/breakers.ts";
import type { LaneOutcome } from "../../core/lanes/routing.ts";
import { shellQuote } from "../../core/text.ts";
import { lastSuccessMs } from "../../store/jobs.ts";
import { findLaneBreakers, saveLaneBreaker, trippedBreakers } from "../../store/lane-breakers.ts";
import type { Tx } from "../../store/tables.ts";
import { logLine } from "../audit/log.ts";
import { writeAudit } from "../audit/write.ts";
import { notify } from "../notify/notify.ts";
import type { Runtime } from "../runtime.ts";

/** Tells the lane's breakers how a job ended. Returns the job, with a note of which breakers have now counted it. */
export async function recordLaneOutcome(rt: Runtime, tx: Tx, job: Job, laneOutcome: LaneOutcome): Promise<Job> {
  const { project, id, family, routing } = job;
  const nowMs = rt.clock.nowMs();
  await tx.lock(project, PROJECT_CHAIN);
  const succeededAtMs = laneOutcome.type === "other" ? await lastSuccessMs(tx, job) : null;
  const source = { id, family, lane: job.policy.lane, counted: routing.counted, succeededAtMs };
  const tripped = await trippedBreakers(tx, project, nowMs);
  const found = [...tripped, ...(await findLaneBreakers(tx, project, contextsAffected(source, laneOutcome)))];
  const { changed, counted } = applyOutcome(
    [...new Map(found.map((each) => [each.context, each])).values()],
    source,
    laneOutcome,
    nowMs,
  );
  await saveBreakers(rt, tx, project, changed, "text" in laneOutcome ? "error" : laneOutcome.type, `job ${id}`);
  for (const each of newlyTripped(changed, tripped, source.lane))
    await notify(rt, tx, project, job.policy.notify, { type: "lane_tripped", tripped: each, job: id });
  const { login } = contextsOf(source.lane, family);
  if (laneOutcome.type === "login" && !tripped.some(({ context }) => context === login)) {
    const fix = `Log in again, then run: belay breaker reset --context ${shellQuote(login)}`;
    logLine(rt, tx, job, "AGENT_LOGIN_FAILED", { agent: source.lane.name, fix });
  }
  return { ...job, routing: { ...routing, counted } };
}

/** The caller holds the project's lock. */
export async function saveBreakers(
  rt: Runtime,
  tx: Tx,
  project: string,
  breakers: readonly LaneBreaker[],
  what: string,
  by: string,
): Promise<void> {
  const nowMs = rt.clock.nowMs();
  for (const each of breakers) await saveLaneBreaker(tx, project, each, nowMs);
  const facts = breakers.map(({ context, lane, breaker, settings, lastError }): Fact => {
    const { errors } = viewBreaker(breaker, settings, nowMs);
    return {
      type: "breaker",
      what,
      by,
      context,
      lane,
      state: breaker.state,
      errors,
      message: what === "error" ? lastError : null,
    };
  });
  await writeAudit(rt, tx, { project, id: PROJECT_CHAIN }, facts);
}

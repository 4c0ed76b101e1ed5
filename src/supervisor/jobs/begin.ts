import { admit } from "../../core/admit.ts";
import { LEASE_MS } from "../../core/clock.ts";
import { BelayError } from "../../core/errors.ts";
import { NEW_JOB_GUARD } from "../../core/guard-state.ts";
import { type Attempt, type Job, laneFor } from "../../core/job.ts";
import type { Spend } from "../../core/spend.ts";
import { insertAttempt, listAttempts } from "../../store/attempts.ts";
import { clearThreadGuards, loadJobGuard, saveJobGuard } from "../../store/guard-states.ts";
import { updateJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { record } from "../audit/record.ts";
import type { Runtime } from "../runtime.ts";

/** An attempt that holds the job's lease and has yet to launch. */
export interface Begun {
  job: Job;
  attempt: Attempt;
  spend: Spend;
  /** Why it has no sandbox. Null if it has one. */
  unsandboxed: string | null;
}

/** Admits a queued job and takes its lease. A refusal is thrown, so that the caller's changes roll back with it. */
export async function beginAttempt(rt: Runtime, tx: Tx, queued: Job): Promise<Begun> {
  const state = await loadJobGuard(tx, queued);
  const unsandboxed = await whyUnsandboxed(rt, queued);
  const admission = admit(queued, state.spend, { sandboxProblem: unsandboxed });
  if (admission.type === "refuse") throw new BelayError("refused", admission.reason);

  const nowMs = rt.clock.nowMs();
  const { turn } = admission;
  const lane = laneFor(queued.policy, turn);
  const consults = turn.cause === "consult";
  const earlier = await listAttempts(tx, queued);
  const own = earlier.filter((each) => each.turn.cause !== "consult");
  const attempt: Attempt = {
    number: earlier.length + 1,
    ordinal: own.length + Number(!consults),
    turn,
    lane: lane.name,
    model: lane.model,
    conversation:
      consults || turn.fresh ? null : (own.findLast((each) => each.lane === lane.name)?.conversation ?? null),
    supervisor: rt.launcher.self(),
    // Stored before the launch, so that a crash at any later moment leaves a way to find the processes.
    ownership: { marker: rt.randomHex(12), root: null, sandboxed: !unsandboxed },
    cancelledBy: null,
    leaseExpiresAtMs: nowMs + LEASE_MS,
    startedAtMs: nowMs,
    end: null,
  };
  const job: Job = { ...queued, status: { state: "running" }, updatedAtMs: nowMs };
  await insertAttempt(tx, job, attempt);
  await updateJob(tx, job);
  await saveJobGuard(tx, job, { ...state, attempt: NEW_JOB_GUARD.attempt });
  // Each attempt is told something new, so what it repeats from the last one is no loop.
  await clearThreadGuards(tx, job);
  await record(rt, tx, job, [
    { type: "attempt.started", attempt: attempt.ordinal, cause: turn.cause, lane: lane.name, model: lane.model },
  ]);
  return { job, attempt, spend: state.spend, unsandboxed };
}

async function whyUnsandboxed(rt: Runtime, { status, policy }: Job): Promise<string | null> {
  if (status.state === "queued" && status.turn.cause === "by_hand") return "the agent was started by hand";
  return policy.sandbox === "off" ? "it is turned off" : rt.launcher.sandboxProblem();
}

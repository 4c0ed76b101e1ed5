import type { Admission, Hold, Refusal } from "../../core/admission.ts";
import { type AdmissionInput, admit } from "../../core/admit.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { LEASE_MS } from "../../core/clock.ts";
import { BelayError } from "../../core/errors.ts";
import { type JobGuard, NEW_JOB_GUARD } from "../../core/guard-state.ts";
import type { Attempt, Job } from "../../core/job.ts";
import { latestCommitOf } from "../../core/landing.ts";
import { currentRunMode, isWork, runModeOf, whyNoSandbox } from "../../core/run-mode.ts";
import type { Spend } from "../../core/spend.ts";
import { insertAttempt, listAttempts } from "../../store/attempts.ts";
import { clearThreadGuards, loadJobGuard, saveJobGuard } from "../../store/guard-states.ts";
import { updateJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { reportBlocks } from "../audit/log.ts";
import { writeAudit } from "../audit/write.ts";
import { saveBreakers } from "../breakers/lane-outcome.ts";
import { predecessorsOf } from "../find-job.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";
import { budgetOfJob } from "./ancestors.ts";
import { holdOrRefuse } from "./hold-or-refuse.ts";
import { QueueStateReader } from "./queue-state.ts";
import { wakeWorker } from "./wake.ts";

/** An attempt that holds the job's lease and has yet to launch. */
export interface BegunAttempt {
  type: "begun";
  job: Job;
  attempt: Attempt;
  spend: Spend;
  /** Why it has no sandbox. Null if it has one. */
  unsandboxed: string | null;
}

/**
 * Asks `admit` whether a queued job may start. `host.session` is the state of the job's tmux session, which the caller
 * looked up beforehand because that is too slow for a transaction.
 */
async function admitJob(
  rt: Runtime,
  tx: Tx,
  job: Job,
  host: Pick<AdmissionInput, "sandboxProblem" | "session">,
): Promise<{ admission: Admission; state: JobGuard }> {
  // Two jobs must not both find the last slot free.
  await tx.lock(job.project, PROJECT_CHAIN);
  const [state, queue] = await Promise.all([loadJobGuard(tx, job), new QueueStateReader(rt, tx).stateFor(job)]);
  const { limits } = await budgetOfJob(tx, job, state);
  return { admission: admit(job, { ...queue, ...host, spend: state.spend, limits }), state };
}

/**
 * Checks a job that has just been queued. A refusal is thrown, so that the caller's changes roll back. A drop or a hold
 * is recorded. The sandbox is checked only if the job will run here, since a worker may be on another machine.
 */
export async function screenJob(rt: Runtime, tx: Tx, job: Job): Promise<Job> {
  const sandboxProblem = job.foregroundProcess || job.session ? await whyUnsandboxed(rt, job) : null;
  const { admission } = await admitJob(rt, tx, job, { sandboxProblem, session: null });
  if (admission.type === "refuse" && admission.state !== "dropped") throw new BelayError("refused", admission.reason);
  if (admission.type === "start" || (admission.type === "hold" && admission.on !== "slot"))
    await wakeWorker(rt, tx, job);
  return admission.type === "start" ? job : holdOrRefuse(rt, tx, job, admission);
}

/** Takes the job's lease if the job is admitted. Otherwise nothing changes. */
export async function beginAttempt(
  rt: Runtime,
  tx: Tx,
  queued: Job,
  session: AdmissionInput["session"] = null,
): Promise<BegunAttempt | Hold | Refusal> {
  const [{ admission, state }, earlier] = await Promise.all([
    admitJob(rt, tx, queued, { sandboxProblem: await whyUnsandboxed(rt, queued), session }),
    listAttempts(tx, queued),
  ]);
  if (admission.type !== "start") return admission;
  const nowMs = rt.clock.nowMs();
  const { why } = admission;
  const policy = { ...queued.policy, lane: admission.lane };
  // A fallback may have other settings than the lane that the job was sent to.
  const unsandboxed = await whyUnsandboxed(rt, { ...queued, policy });
  const { lane, purpose } = runModeOf({ ...queued, policy }, why);
  const own = earlier.filter(isWork);
  const continues = purpose === "work" && !why.fresh;
  const attempt: Attempt = {
    number: earlier.length + 1,
    ordinal: own.length + Number(purpose === "work"),
    why,
    lane: lane.name,
    model: lane.model,
    conversation: continues ? (own.findLast((each) => each.lane === lane.name)?.conversation ?? null) : null,
    supervisor: rt.launcher.self(),
    // Stored before the launch, so that a crash at any later moment leaves a way to find the processes.
    ownership: { marker: rt.randomHex(12), root: null, sandboxed: !unsandboxed },
    cancelledBy: null,
    leaseExpiresAtMs: leaseNowMs(rt) + LEASE_MS,
    startedAtMs: nowMs,
    end: null,
  };
  const routing = { ...queued.routing, tried: [...new Set([...queued.routing.tried, policy.lane.name])] };
  const job: Job = {
    ...(await withPredecessorsWork(tx, queued)),
    policy,
    routing,
    status: { state: "running", cause: why.cause },
    updatedAtMs: nowMs,
  };
  await saveBreakers(rt, tx, job.project, admission.probes, "probe", `job ${job.id}`);
  await reportBlocks(rt, tx, job, admission.blocks, "rerouted");
  const from = queued.policy.lane.name;
  if (from !== policy.lane.name) await writeAudit(rt, tx, job, [{ type: "job.rerouted", from, to: policy.lane.name }]);
  await insertAttempt(tx, job, attempt);
  await updateJob(tx, job);
  if (earlier.length > 0) {
    await saveJobGuard(tx, job, { ...state, attempt: NEW_JOB_GUARD.attempt });
    // Loop detection starts afresh: the agent is told something new, so repeating the last attempt's calls is no loop.
    await clearThreadGuards(tx, job);
  }
  await writeAudit(rt, tx, job, [
    { type: "attempt.started", attempt: attempt.ordinal, cause: why.cause, lane: lane.name, model: lane.model },
  ]);
  return { type: "begun", job, attempt, spend: state.spend, unsandboxed };
}

/** A job that follows others (`--after`) is given their answers, and starts from the first one's branch. */
async function withPredecessorsWork(tx: Tx, job: Job): Promise<Job> {
  const predecessors = await predecessorsOf(tx, job);
  const before = predecessors.find((each) => each.worktree);
  const base = before?.worktree ? (latestCommitOf(before.worktree) ?? before.worktree.base) : null;
  const worktree = job.worktree && {
    ...job.worktree,
    base: base ?? job.worktree.base,
    removed: false,
    discarded: undefined,
    byHand: undefined,
  };
  return {
    ...job,
    after: job.after.map((each, index) => ({ ...each, answer: predecessors[index]?.answer ?? each.answer })),
    worktree,
  };
}

async function whyUnsandboxed(rt: Runtime, job: Job): Promise<string | null> {
  const mode = currentRunMode(job);
  const ofKind = whyNoSandbox(mode);
  if (ofKind) return ofKind;
  return mode.lane.sandbox.mode === "off" ? "it is turned off" : (await rt.launcher.sandboxSupport()).problem;
}

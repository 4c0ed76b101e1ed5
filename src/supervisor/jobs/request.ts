import { agentOf } from "../../agents/index.ts";
import type { Config } from "../../config/load.ts";
import { type PolicyRequest, policyFor } from "../../config/policy.ts";
import { childPolicy, whyNoChild } from "../../core/ancestors.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { LEASE_MS } from "../../core/clock.ts";
import { BelayError } from "../../core/errors.ts";
import { hasEnded, type Job, type JobKey, type Supervisor } from "../../core/job.ts";
import { titleFamily } from "../../core/lanes/titles.ts";
import type { Lane, Policy } from "../../core/policy.ts";
import { BUILT_IN_ROLES } from "../../core/roles.ts";
import { roleWithin } from "../../core/write-scope.ts";
import { projectAddresses } from "../../host/sandbox/mirrors.ts";
import { updateLiveAttempt } from "../../store/attempts.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import { descendantsOf, findJobByKey, jobsInState } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import { freshKey, requireJob } from "../find-job.ts";
import { leaseNowMs, type Runtime } from "../runtime.ts";
import { withJobSecrets } from "../secrets.ts";
import { chooseLocation } from "../workspace/location.ts";
import { budgetOfJob, lockAncestors, saveAndCharge } from "./ancestors.ts";
import { screenJob } from "./begin.ts";
import { defaultLaneOf } from "./default-lane.ts";
import { grantArtifacts } from "./grant-artifacts.ts";
import { submitJob } from "./submit.ts";

/** A request for a job, from the command line, the HTTP API, the library or a schedule. */
export interface JobRequest extends PolicyRequest {
  prompt: string;
  key?: string | undefined;
  /** Jobs' ids. */
  after?: readonly string[] | undefined;
  /** The commit that a worktree starts from, in place of HEAD. */
  base?: string | undefined;
  worktree?: boolean | undefined;
  /** The name of a tmux session. */
  session?: string | undefined;
}

/** Where a request comes from. */
export interface Origin {
  project: string;
  config: Config;
  /** The running attempt that delegates. */
  parent?: { job: Job; attempt: number } | undefined;
  foregroundProcess?: Supervisor | undefined;
  /** `claim` runs in the transaction that queues the job. It throws if this process must not fire the tick. */
  schedule?: { name: string; claim(tx: Tx, job: string): Promise<void> } | undefined;
}

export interface Submitted {
  job: Job;
  /** False if the key already had a job. */
  isNew: boolean;
  /** What the person or agent should know. */
  notes: string[];
}

/** Puts a job in the queue. A job that could never start is refused, and nothing is stored. */
export async function submitRequest(rt: Runtime, origin: Origin, request: JobRequest): Promise<Submitted> {
  const { project, config, parent } = origin;
  // A child's key is prefixed with its parent's id, so that a job can neither find nor take another job's keys.
  const key = request.key === undefined ? null : `${parent ? `${parent.job.id}/` : ""}${request.key}`;
  const repeat = async (tx: Tx): Promise<Submitted | null> =>
    repeatOf(key === null ? null : await findJobByKey(tx, project, key), request);
  const known = key !== null && (await rt.store.read(repeat));
  if (known) return known;

  const id = await freshKey(rt, project);
  const { target, title = request.prompt } = request;
  const asked = policyFor(config, {
    ...request,
    target: "lane" in target ? { lane: target.lane ?? defaultLaneOf(config, rt.env) } : target,
    title,
    noFallback: request.noFallback || request.session !== undefined,
    role: request.role ?? inheritedRole(parent?.job),
  });
  if (parent && rt.fleetView?.().own.lanes.includes(asked.lane.name) === false)
    throw new BelayError(
      "refused",
      `A child runs on its parent's host, which lacks the program or the folder of lane ${asked.lane.name}. Choose another lane.`,
    );
  if (request.session !== undefined) await refuseUnreadableScreen(asked.lane);
  const after = await rt.store.read((tx) =>
    Promise.all([...new Set(request.after)].map((each) => requireJob(tx, { project, id: each }))),
  );
  const { notes, ...location } = await chooseLocation(rt, id, {
    request,
    policy: asked,
    parent: parent?.job,
    after,
    isInForeground: origin.foregroundProcess !== undefined,
  });
  const addresses = projectAddresses(location.worktree?.source ?? location.workspace, rt.env);
  const policy = { ...grantArtifacts(rt, location, parent?.job), addresses };
  const jobRuntime = await withJobSecrets(rt, location);
  const ancestors = parent ? [parent.job.id, ...parent.job.ancestors] : [];
  const submission = {
    ...location,
    project,
    key,
    ancestors,
    prompt: request.prompt,
    title,
    family: titleFamily(jobRuntime.secrets.redact(title)),
    schedule: origin.schedule?.name ?? null,
    after: after.map((each) => ({ id: each.id, answer: null, branch: each.worktree?.branch ?? null })),
    foregroundProcess: origin.foregroundProcess ?? parent?.job.foregroundProcess ?? null,
  };
  return rt.store.write(id, async (tx) => {
    await lockAncestors(tx, submission);
    await tx.lock(project, PROJECT_CHAIN);
    const raced = await repeat(tx);
    if (raced) return raced;
    await origin.schedule?.claim(tx, id.id);
    if (parent && location.session) await refuseCircularWait(tx, submission, location.session.name);
    const bounded = parent ? await admitChild(rt, tx, parent, id, request, policy) : policy;
    const job = await submitJob(jobRuntime, tx, id, { ...submission, policy: bounded });
    return { job: await screenJob(rt, tx, job), isNew: true, notes };
  });
}

async function refuseUnreadableScreen(lane: Lane): Promise<void> {
  const installedHooks = await agentOf(lane).installedHooks?.();
  if (!installedHooks || installedHooks.readScreen) return;
  throw new BelayError("bad_usage", `Belay cannot send a job to ${lane.agent} in tmux. Leave out --agent-session.`);
}

function repeatOf(job: Job | null, { prompt, role, worktree, session }: JobRequest): Submitted | null {
  if (!job || job.status.state === "dropped") return null;
  const isSame =
    job.prompt === prompt &&
    job.session?.name === session &&
    (role ?? job.policy.role.name).toLowerCase() === job.policy.role.name &&
    (!worktree || job.worktree);
  const differs = isSame ? "" : " Its task differs from this one, which was not queued: give that another --key.";
  return { job, isNew: false, notes: [`Job ${job.id} already has this key, and is ${job.status.state}.${differs}`] };
}

function inheritedRole(parent: Job | undefined): string | undefined {
  return parent && !roleWithin(BUILT_IN_ROLES.worker, parent.policy.role) ? parent.policy.role.name : undefined;
}

/** Counts a child against its parent's caps, and gives the policy that it may have. */
async function admitChild(
  rt: Runtime,
  tx: Tx,
  { job: parent, attempt }: NonNullable<Origin["parent"]>,
  child: JobKey,
  request: JobRequest,
  asked: Policy,
): Promise<Policy> {
  const { cancelledBy } = await updateLiveAttempt(tx, parent, attempt, {
    leaseExpiresAtMs: leaseNowMs(rt) + LEASE_MS,
  });
  const state = await loadJobGuard(tx, parent);
  if (cancelledBy) throw new BelayError("refused", `Job ${parent.id} is being cancelled.`);
  const addsCheck = request.checks?.length || request.evidence?.verify;
  if (addsCheck && parent.policy.role.write !== null)
    throw new BelayError(
      "refused",
      `A check may write anywhere, so a ${parent.policy.role.name} cannot add one. Leave out --check and --verify.`,
    );
  const problem = whyNoChild(await budgetOfJob(tx, parent, state), state);
  if (problem) throw new BelayError("refused", problem);
  const policy = childPolicy(asked, parent.policy, state.spend);
  await saveAndCharge(tx, parent, state, { ...state, spawned: state.spawned + 1 });
  await writeAudit(rt, tx, parent, [
    { type: "job.delegated", child: child.id, lane: policy.lane.name, role: policy.role.name },
  ]);
  return policy;
}

/**
 * Refuses a child that would deadlock. A job in a tmux session waits for its children, and a child waits for its
 * session to be free, so those waits can form a circle.
 */
export async function refuseCircularWait(
  tx: Tx,
  { project, ancestors }: Pick<Job, "project" | "ancestors">,
  session: string,
): Promise<void> {
  const holders = (await jobsInState(tx, project, "running")).filter((job) => job.session);
  const awaited = new Set([session]);
  for (const name of awaited) {
    const holder = holders.find((job) => job.session?.name === name);
    if (!holder) continue;
    if (ancestors.includes(holder.id)) {
      const why = name === session ? "is busy with the job that asks" : "is waiting for this job's own session";
      throw new BelayError("refused", `tmux session ${session} ${why}, so both would wait for ever. Name another.`);
    }
    for (const { status, session: wanted } of await descendantsOf(tx, holder))
      if (wanted && !hasEnded(status.state)) awaited.add(wanted.name);
  }
}

// Which host may run a job. A host is a machine's name and a Belay home on it, since that is where a job's files are.
import { type Hold, hold } from "./admission.ts";
import type { Job } from "./job.ts";
import type { Lane } from "./policy.ts";

/** Long enough for a host to restart, and find the job's edits where it left them. */
export const HOST_GRACE_MS = 300_000;

/**
 * How long a worker leaves a job to hosts with less to do. Any host that can take the job will have done so by then.
 */
const SHARE_MS = 5000;

/** What a worker offers. */
export interface WorkerInfo {
  host: string;
  lanes: readonly string[];
}

/** What one worker knows of itself and of all living workers. */
export interface FleetView {
  own: WorkerInfo;
  all: readonly WorkerInfo[];
  /** The jobs that this worker has left to others, and since when. */
  leftSinceMs: ReadonlyMap<string, number>;
}

interface HostChoiceInput {
  /** The jobs that it follows through `--after`, nearest first. */
  followed: readonly Job[];
  /** Its own host has a worker with the lane that it would run on. */
  hasWorker: boolean;
  /** It is known to have changed files. */
  hasEdits: boolean;
  nowMs: number;
}

export function hostOf(machine: string, home: string): string {
  return `${machine}:${home}`;
}

export function onSameMachine(a: Job, b: Job): boolean {
  return a.host.split(":")[0] === b.host.split(":")[0];
}

export function hasStarted({ routing }: Job): boolean {
  return routing.tried.length > 0;
}

/** The only host that a queued job can run on. Null if any host will do. */
export function boundHost(job: Job, { followed, hasWorker, hasEdits, nowMs }: HostChoiceInput): string | null {
  if (job.session || job.ancestors.length > 0) return job.host;
  const builtOn = followed.find(
    ({ status, worktree, changes }) => status.state === "done" && (worktree || changes?.count),
  );
  // If the job before this one is not done, any worker may hold or cancel this job.
  if (builtOn && followed[0]?.status.state === "done") return builtOn.host;
  if (!hasStarted(job)) return null;
  if (hasWorker) return job.host;
  // An approval, advice or a person's answer refers to the files as they are. So a job with edits moves to another host
  // only if it was cut off.
  const wasCutOff = job.status.state === "queued" && job.status.why.cause === "restart";
  return !hasEdits || (wasCutOff && nowMs - job.updatedAtMs > HOST_GRACE_MS) ? null : job.host;
}

/** Holds a job that this worker cannot run, or should leave for a host with less to do. */
export function holdForOtherWorker(
  job: Job,
  lane: Lane,
  { own, all, leftSinceMs }: FleetView,
  onLane: readonly Job[],
  nowMs: number,
): Hold | null {
  if (job.ancestors.length > 0) return null;
  if (!own.lanes.includes(lane.name)) return hold("host", `a worker that has lane ${lane.name}`);
  if (hasStarted(job) || job.session || job.after.length > 0 || nowMs - (leftSinceMs.get(job.id) ?? nowMs) > SHARE_MS)
    return null;
  const hosts = new Set([own, ...all].filter(({ lanes }) => lanes.includes(lane.name)).map(({ host }) => host));
  const share = Math.ceil(lane.concurrency / hosts.size);
  if (onLane.filter(({ host }) => host === own.host).length < share) return null;
  return hold("share", `a worker that has less than its share of lane ${lane.name}`);
}

/** The job as it would be on another host, which has the project at `root`. Its limits and rules stay as they were frozen. */
export function movedTo(job: Job, host: string, root: string): Job {
  const moved = {
    ...job,
    ...rebased({ workspace: job.workspace, policy: job.policy, worktree: job.worktree }, job.policy.source.root, root),
    host,
    origin: job.origin ?? { host: job.host, jobsDir: job.policy.jobsDir },
  };
  if (job.status.state !== "queued" || !hasStarted(job)) return moved;
  const message = [job.status.why.message, "Earlier attempts ran on another machine. None of their changes are here."];
  const why = { ...job.status.why, message: message.filter(Boolean).join("\n\n"), fresh: true };
  return { ...moved, status: { state: "queued", why }, changes: null };
}

/** With every path at or below `from` moved to `to`. */
export function rebased<T>(value: T, from: string, to: string): T {
  return JSON.parse(JSON.stringify(value), (_, each) =>
    typeof each === "string" && (each === from || each.startsWith(`${from}/`)) ? to + each.slice(from.length) : each,
  );
}

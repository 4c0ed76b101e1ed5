import { type Hold, hold } from "../../core/admission.ts";
import { admitAmongOthers } from "../../core/admit.ts";
import type { Job } from "../../core/job.ts";
import { runModeOf } from "../../core/run-mode.ts";
import { descendantsOf, pageOfQueue } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { requireJob } from "../find-job.ts";
import { isUnrecordedHold } from "../jobs/hold-or-refuse.ts";
import { QueueStateReader } from "../jobs/queue-state.ts";
import type { Runtime } from "../runtime.ts";
import type { FleetMember } from "./fleet-member.ts";

/** A pass often ends at the first job that it reads, so pages start small. */
const FIRST_PAGE_JOBS = 8;
const MAX_PAGE_JOBS = 128;

/** The jobs that one process takes on. */
export interface DispatchScope {
  project: string;
  /** Only this job and its descendants. Null for a worker, which takes every job that has no foreground command. */
  tree: string | null;
  /** End when nothing is left that can go on without a person. */
  once: boolean;
  scheduler?: { fireDue(): Promise<void> };
  /** Removes old snapshots. A worker calls it now and then. */
  expire?(): Promise<void>;
  /** This process works on other projects too, and calls `wake` when this one has a queue. */
  isOneOfMany?: boolean | undefined;
  /** For a worker of a fleet. */
  fleetMember?: FleetMember | undefined;
}

interface Candidate {
  /** The job with its paths as they would be on this host. */
  job: Job;
  /** Why the job must wait, assuming that the jobs before it start. If null, the job is worth a write transaction. */
  hold: Hold | null;
  /** The job is expected to start. The holds of later candidates assume that it does. */
  isExpected: boolean;
}

/**
 * The queued jobs in the scope that are `wanted`, oldest first. Once a lane is full, the rest of its queue is not read.
 */
export async function* candidates(
  rt: Runtime,
  { project, tree, fleetMember }: DispatchScope,
  wanted: (job: Job) => boolean,
): AsyncGenerator<Candidate> {
  if (tree !== null) {
    yield* await rt.store.read(async (tx) => {
      const root = await requireJob(tx, { project, id: tree });
      const elsewhere =
        root.status.state === "running" && wanted(root)
          ? [{ job: root, hold: hold("job", "the process that runs it"), isExpected: false }]
          : [];
      return [...elsewhere, ...(await withHolds(rt, tx, [root, ...(await descendantsOf(tx, root))].filter(wanted)))];
    });
    return;
  }
  const full = new Set<string>();
  for (let after = 0, limit = FIRST_PAGE_JOBS, more = true; more; limit = Math.min(limit * 2, MAX_PAGE_JOBS)) {
    const page = await rt.store.read(async (tx) => {
      const { jobs, last } = await pageOfQueue(tx, project, { after, limit, except: [...full] });
      const here: Job[] = [];
      for (const job of jobs.filter((each) => isForWorkers(rt, each) && wanted(each))) {
        const local = fleetMember ? await fleetMember.localise(tx, job) : job;
        if (local) here.push(local);
      }
      return { found: await withHolds(rt, tx, here), last, more: jobs.length === limit };
    });
    for (const each of page.found) {
      yield each;
      if (each.hold?.on === "slot") full.add(each.job.policy.lane.name);
    }
    ({ last: after, more } = page);
  }
}

async function withHolds(rt: Runtime, tx: Tx, jobs: readonly Job[]): Promise<Candidate[]> {
  const queue = new QueueStateReader(rt, tx);
  const found: Candidate[] = [];
  const starting: Job[] = [];
  for (const job of jobs) {
    if (job.status.state !== "queued") continue;
    const state = await queue.stateFor(job);
    const admission = admitAmongOthers(job, job.status.why, { ...state, running: [...state.running, ...starting] });
    // Other jobs may still be held when they are claimed: their tmux session may be busy, or their files on another
    // host.
    const isExpected = admission.type === "start" && !job.session && job.after.length === 0 && job.host === rt.host;
    if (isExpected)
      starting.push({
        ...job,
        policy: { ...job.policy, lane: admission.lane },
        status: { state: "running", cause: admission.why.cause },
      });
    found.push({
      job,
      isExpected,
      hold: admission.type === "hold" && !isUnrecordedHold(job, admission) ? admission : null,
    });
  }
  return found;
}

/** A library loop needs its own program, and a job with a living foreground command is run by that command. */
function isForWorkers(rt: Runtime, job: Job): boolean {
  if (runModeOf(job).kind === "library") return false;
  return !job.foregroundProcess || rt.launcher.isAlive(job.foregroundProcess) === false;
}

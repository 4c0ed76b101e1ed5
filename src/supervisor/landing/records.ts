// What the store says of a landing. Git decides whether a target has moved, so the store is written before and after.
import type { Job, Landing, Worktree } from "../../core/job.ts";
import { landedOf } from "../../core/landing.ts";
import { jobsActiveSince, jobsWithWorktree, updateJob } from "../../store/jobs.ts";
import { writeAudit } from "../audit/write.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { changeWorktree, withLanding } from "../workspace/branch-state.ts";
import type { Destination } from "./destination.ts";

export function noteMoving(rt: Runtime, job: Job, landing: Omit<Landing, "state" | "atMs">): Promise<void> {
  return rt.store.writeDurably(job, (tx) =>
    changeWorktree(tx, job, (now) => withLanding(now, { ...landing, state: "moving", atMs: rt.clock.nowMs() })),
  );
}

export function noteLanded(rt: Runtime, job: Job, landing: Omit<Landing, "state" | "atMs">, by: string): Promise<void> {
  const { into, tip, before, after } = landing;
  return rt.store.writeDurably(job, async (tx) => {
    // A person may have added commits to the branch, so its tip is not always the job's own commit.
    await changeWorktree(tx, job, (now) => ({
      ...withLanding(now, { ...landing, state: "landed", atMs: rt.clock.nowMs() }),
      commit: now.commit === job.worktree?.commit ? tip : now.commit,
    }));
    await updateJob(tx, { ...(await requireJob(tx, job)), updatedAtMs: rt.clock.nowMs() });
    await writeAudit(rt, tx, job, [{ type: "job.landed", by, into, tip, before, after }]);
  });
}

export function noteFailure(rt: Runtime, job: Job, failedLanding: Worktree["failedLanding"]): Promise<void> {
  return rt.store.write(job, (tx) => changeWorktree(tx, job, (now) => ({ ...now, failedLanding })));
}

/** The jobs with checks of their own that have landed on a branch since this job was submitted. */
export async function landedSince(
  rt: Runtime,
  { project, createdAtMs, worktree: own }: Job,
  into: string,
): Promise<Job[]> {
  const jobs = await rt.store.read((tx) => jobsActiveSince(tx, project, createdAtMs));
  return jobs.filter(({ worktree, policy }) => {
    if (!worktree || worktree.gitFolder !== own?.gitFolder || !policy.overridden.includes("checks")) return false;
    return landedOf(worktree).some((landing) => landing.into === into && landing.atMs >= createdAtMs);
  });
}

/** Settles the landings on this target that were cut off, and returns the jobs that had in fact landed. */
export async function recoverLandings(
  rt: Runtime,
  project: string,
  gitFolder: string,
  destination: Destination,
): Promise<string[]> {
  const { target, replayer } = destination;
  const jobs = await rt.store.read((tx) => jobsWithWorktree(tx, project));
  const moved: { job: Job; landing: Landing }[] = [];
  for (const job of jobs.filter(({ worktree }) => worktree?.gitFolder === gitFolder)) {
    const landing = job.worktree?.landings?.find(({ state, into }) => state === "moving" && into === target.name);
    if (landing && (await replayer.isAncestor(landing.after, await destination.tip()))) moved.push({ job, landing });
  }
  const tops = new Set(moved.map(({ landing }) => landing.after));
  const first = moved.find(({ landing }) => !tops.has(landing.before));
  const tip = await destination.tip();
  if (first && tops.has(tip)) await target.finishMove(first.landing.before, tip);
  for (const { job, landing } of moved) await noteLanded(rt, job, landing, rt.actor);
  return moved.map(({ job }) => job.id);
}

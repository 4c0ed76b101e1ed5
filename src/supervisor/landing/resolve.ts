// Sends a job that could not land back to its agent, with the target already merged into its folder.
import { usedUp } from "../../core/budget.ts";
import { BelayError, hasCode, messageOf } from "../../core/errors.ts";
import { overspent } from "../../core/guard.ts";
import type { Job, JobKey, Supervisor } from "../../core/job.ts";
import type { LandingResult } from "../../core/landing.ts";
import { WAY_OUT } from "../../core/messages.ts";
import { listOf } from "../../core/text.ts";
import { isPrepared, readNotes, writeNotes } from "../../host/worktrees/notes.ts";
import { loadJobGuard } from "../../store/guard-states.ts";
import { budgetOfJob } from "../jobs/ancestors.ts";
import { tellJob } from "../jobs/tell.ts";
import type { Runtime } from "../runtime.ts";
import { changeWorktree } from "../workspace/branch-state.ts";
import { repositoryOf } from "../workspace/job-repository.ts";
import { type Candidate, findCandidates, type Selection } from "./candidates.ts";
import type { LandingContext } from "./check-commit.ts";
import { destinationOf } from "./destination.ts";

/** How a follow-up gets run. */
export interface FollowUp {
  /** The process that runs it, if that is not a worker or the lead's supervisor. */
  process?: Supervisor | undefined;
  /** Returns when the job has ended or needs a person. */
  run(key: JobKey): Promise<unknown>;
}

/** Returns why the job could not be sent back, or null once its follow-up has run. */
export async function sendBack(
  context: LandingContext,
  selection: Selection,
  result: LandingResult,
  followUp: FollowUp,
): Promise<string | null> {
  const { rt, say } = context;
  const { lead } = selection;
  const candidate = (await findCandidates(rt, selection)).candidates.find(({ job }) => job.id === result.id);
  if (!candidate || !isPrepared(candidate.worktree)) return "Its folder is gone, so it cannot be sent back.";
  const { job, into } = candidate;
  const destination = await destinationOf(rt, candidate, into, lead);
  const onto = await destination.tip();
  const merged = await destination.replayer.replay(onto, candidate.change, true);
  const [conflicts, tree] =
    merged.type === "conflict" ? [merged.paths, merged.tree] : [[], merged.steps[0]?.tree ?? onto];

  try {
    // The folder changes before the job is queued, since an agent may start at once. So a refusal is foreseen here.
    await requireBudget(rt, job);
    await beginMerge(context, candidate, onto, tree);
    await tellJob(rt, job, { text: messageFor(into, conflicts, result), lead, foregroundProcess: followUp.process });
  } catch (error) {
    if (hasCode(error, "refused", "git_failed")) return `It was not sent back: ${messageOf(error)}`;
    throw error;
  }
  say(`Job ${job.id} goes back to its agent. ${result.reason}`);
  await followUp.run(job);
  return null;
}

async function requireBudget(rt: Runtime, job: Job): Promise<void> {
  const spent = await rt.store.read(async (tx) => {
    const state = await loadJobGuard(tx, job);
    return overspent(usedUp((await budgetOfJob(tx, job, state)).limits, state.spend));
  });
  if (spent) throw new BelayError("refused", `${spent.reason} Add to it with \`belay tell\`.`);
}

/**
 * Leaves the job's folder as `git merge` would before its commit. Belay does this itself, so that the target's changes
 * count neither as the job's work nor as changes to its checks.
 */
async function beginMerge(
  { rt }: LandingContext,
  { job, worktree, change, into }: Candidate,
  onto: string,
  tree: string,
): Promise<void> {
  // The target may well have changed a path that the job must not.
  const unprotected: Job = { ...job, policy: { ...job.policy, protect: [] } };
  const { own, isPrivate } = await repositoryOf(rt, unprotected, worktree);
  await own.maybe("update-index", "-q", "--refresh");
  await own.run("read-tree", "-m", "-u", "HEAD", tree);
  await own.run("update-ref", "HEAD", change.tip);
  await own.run("update-ref", "MERGE_HEAD", onto);
  if (isPrivate) await own.run("update-ref", `refs/heads/${into}`, onto);
  const notes = readNotes(worktree);
  writeNotes(worktree, { ...notes, tips: [onto, ...notes.tips] });
  await rt.store.write(job, (tx) => changeWorktree(tx, job, (now) => ({ ...now, base: onto })));
}

function messageFor(into: string, conflicts: readonly string[], { reason, output }: LandingResult): string {
  const merged = `Your work could not land, because ${into} has moved on. Belay has merged ${into} into your folder, and will commit that merge.`;
  const problem =
    conflicts.length > 0
      ? `These files conflict: ${listOf(conflicts, 30)}. Between conflict markers, the upper side is from ${into} and the lower is yours. Resolve each conflict so that both changes work.`
      : `${reason} Make both changes work together. The output ended:\n\n${output}`;
  return `${merged}\n\n${problem}\n\n${WAY_OUT}`;
}

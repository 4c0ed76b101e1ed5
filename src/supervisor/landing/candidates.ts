// Which jobs a landing is about, in which order, and where each goes.
import { BelayError } from "../../core/errors.ts";
import type { Job, JobKey, Landing, Worktree } from "../../core/job.ts";
import { branchStateOf, hasUnlandedWork, type LandingResult, landedOf, resultOf } from "../../core/landing.ts";
import { isReadOnly } from "../../core/roles.ts";
import { gitIn } from "../../host/git.ts";
import type { Change, Repository } from "../../host/landing/replay.ts";
import { currentBranchOf } from "../../host/landing/target.ts";
import { checkoutOf } from "../../host/worktrees/clone.ts";
import { fetchFrom, hasCommit } from "../../host/worktrees/publish.ts";
import { tipOf } from "../../host/worktrees/repository.ts";
import { jobsWithWorktree } from "../../store/jobs.ts";
import { predecessorsOf, requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { withJobSecrets } from "../secrets.ts";
import { noteIfTakenBack } from "../workspace/branch-state.ts";
import { commitMessageOf, publishAmendments } from "../workspace/commit-worktree.ts";
import { repositoryOf } from "../workspace/job-repository.ts";

export interface Candidate extends Repository {
  job: Job;
  worktree: Worktree;
  into: string;
  change: Change;
  /** The jobs that it follows, which must land before it. */
  needs: string[];
  /** Set if one of those can no longer land. It says why, and what to do. */
  stuck: string | null;
}

export interface Selection {
  project: string;
  /** Null for all that are finished. */
  keys: readonly JobKey[] | null;
  into?: string | undefined;
  /** The tip of each branch that the person has looked at, by job. If it is given, nothing else is taken. */
  seen?: Readonly<Record<string, string>> | undefined;
  /** The job that asks. It lands its children on the branch that it has checked out. */
  lead?: Job | undefined;
}

/** A job comes after those that it follows, which are added if they have not landed. `settled` need no landing, or can have none. */
export async function findCandidates(
  rt: Runtime,
  selection: Selection,
): Promise<{ candidates: Candidate[]; settled: LandingResult[] }> {
  const candidates = new Map<string, Candidate>();
  const settled = new Map<string, LandingResult>();
  for (const each of await askedJobs(rt, selection)) {
    const asked = await noteIfTakenBack(rt, each);
    const chain = await chainOf(rt, asked);
    for (const job of chain) {
      const isAsked = job.id === asked.id;
      if (candidates.has(job.id) || (!isAsked && !isOwed(job))) continue;
      // A person who has deleted a branch does not want it, unless they name it.
      if (!isAsked && job.worktree?.byHand === "deleted") continue;
      const found =
        (await obstacleOf(rt, job, selection)) ??
        (await candidateOf(rt, job, (await chainOf(rt, job)).slice(0, -1), selection));
      if ("outcome" in found) settled.set(job.id, found);
      else candidates.set(job.id, found);
    }
  }
  return { candidates: [...candidates.values()], settled: [...settled.values()] };
}

async function askedJobs(rt: Runtime, { project, keys, lead }: Selection): Promise<Job[]> {
  const jobs = await rt.store.read((tx) =>
    keys ? Promise.all(keys.map((key) => requireJob(tx, key))) : jobsWithWorktree(tx, project),
  );
  // A child's work is its lead's to collect, unless a person names the child.
  const isOwn = ({ ancestors }: Job): boolean => ancestors[0] === lead?.id;
  const stranger = lead && keys && jobs.find((job) => !isOwn(job));
  if (stranger)
    throw new BelayError(
      "refused",
      `Job ${stranger.id} is no child of this job. A job may land only its own children.`,
    );
  if (keys) return jobs;
  const isReady = (job: Job): boolean => job.status.state === "done" && job.host === rt.host && hasUnlandedWork(job);
  return jobs.filter((job) => isOwn(job) && isReady(job));
}

/** Whether a later job of the chain builds on work of this one that is not on the target. */
function isOwed({ worktree, policy }: Job): boolean {
  const state = worktree && !isReadOnly(policy.role) ? branchStateOf(worktree) : null;
  return state !== null && state !== "landed" && state !== "merged" && !(state === "unlanded" && worktree?.removed);
}

/** The jobs that this one follows, the earliest first, and then itself. */
async function chainOf(rt: Runtime, job: Job, found = new Map<string, Job>()): Promise<Job[]> {
  for (const earlier of await rt.store.read((tx) => predecessorsOf(tx, job)))
    if (!found.has(earlier.id)) await chainOf(rt, earlier, found);
  return [...found.set(job.id, job).values()];
}

async function obstacleOf(
  rt: Runtime,
  { id, status, worktree, host, policy }: Job,
  { into: wanted, lead }: Selection,
): Promise<LandingResult | null> {
  const nothing = (why: string): LandingResult => resultOf(id, "nothing_to_land", why);
  if (!worktree) return nothing("It has no branch, because it worked in your own folder.");
  const state = branchStateOf(worktree);
  if (state === "discarded") return nothing("It was discarded.");
  if (status.state !== "done") return resultOf(id, "not_done", `It is ${status.state}. See: belay status ${id}`);
  if (state === null || isReadOnly(policy.role)) return nothing("It left nothing to commit.");
  if (state === "reverted") return nothing(`It was reverted. To bring it back: belay rollback ${id} --undo`);
  if (state === "landed") {
    const { into, before, after: commit } = landedOf(worktree).at(-1) as Landing;
    const git = gitIn(worktree.gitFolder, rt.env, { isGitFolder: true });
    const isElsewhere = wanted !== undefined && wanted !== into && !lead;
    if (isElsewhere && (await git.maybe("merge-base", "--is-ancestor", commit, `refs/heads/${wanted}`)) === null)
      return nothing(
        `It landed on ${into}, and is not on ${wanted}. Merge ${into} there, or: git cherry-pick ${before.slice(0, 8)}..${commit.slice(0, 8)}`,
      );
    return resultOf(id, "landed", `It had already landed on ${into}.`, { into, commit });
  }
  if (worktree.removed) return resultOf(id, "landed", "It had already been merged.");
  return host === rt.host ? null : nothing(`Its branch is on host ${host}. Land it there.`);
}

async function candidateOf(
  rt: Runtime,
  job: Job,
  earlier: readonly Job[],
  selection: Selection,
): Promise<Candidate | LandingResult> {
  const worktree = job.worktree as Worktree;
  const repository = await repositoryOf(rt, job, worktree);
  await publishAmendments(rt, job);
  // A person may have added commits to the branch, or have deleted it.
  const tip = (await tipOf(repository.shared, worktree.branch)) ?? worktree.commit ?? "";
  if (selection.seen && selection.seen[job.id] !== tip)
    return resultOf(job.id, "changed", "Its branch has changed since you looked, so it was left. Look at it again.");
  await fetchFrom(repository, worktree.path, repository.shared, tip);

  const chain = [...earlier, job].flatMap((each) => each.worktree ?? []);
  const landedTips = chain.flatMap((each) => landedOf(each).map((landing) => landing.tip));
  const followedTips: string[] = [];
  for (const { branch, commit } of chain.slice(0, -1))
    followedTips.push((await tipOf(repository.shared, branch)) ?? commit ?? "");
  const excluded: string[] = [];
  for (const commit of new Set([...chain.map(({ base }) => base), ...followedTips, ...landedTips]))
    if (commit && (await hasCommit(repository.shared, commit))) excluded.push(commit);
  const checkout = checkoutOf(worktree);
  const into = selection.into ?? chain[0]?.into ?? (await currentBranchOf(checkout, rt.env));
  if (!into) throw new BelayError("bad_usage", `No branch is checked out in ${checkout}. Name the target with --into.`);
  const message = commitMessageOf(await withJobSecrets(rt, job), job, job.answer);
  const needs = earlier.filter(isOwed).map(({ id }) => id);
  const [stuck = null] = earlier.flatMap((each) => whyStuckBehind(each, job) ?? []);
  const change = { tip, excluded, message };
  return { job, worktree, gitFolder: worktree.gitFolder, checkout, into, change, needs, stuck };
}

function whyStuckBehind({ id, worktree }: Job, job: Job): string | null {
  const state = worktree && branchStateOf(worktree);
  if (state === "reverted")
    return `It follows job ${id}, which was reverted. To bring that back: belay rollback ${id} --undo`;
  if (state === "deleted")
    return `It follows job ${id}, whose branch you have deleted. To land both: belay land ${id} ${job.id}`;
  if (state !== "discarded") return null;
  return `It follows job ${id}, which was discarded, and builds on its work. Take both with \`git merge belay/${job.id}\`, or: belay discard ${job.id}`;
}

/** Those that go to one branch of one repository land together. */
export function byTarget(candidates: readonly Candidate[]): [Candidate, ...Candidate[]][] {
  const groups = new Map<string, [Candidate, ...Candidate[]]>();
  for (const candidate of candidates) {
    const key = `${candidate.gitFolder}\n${candidate.into}`;
    const group = groups.get(key);
    if (group) group.push(candidate);
    else groups.set(key, [candidate]);
  }
  return [...groups.values()];
}

// What becomes of a job's branch.
import type { Job, Landing, Worktree } from "./job.ts";
import { isReadOnly } from "./roles.ts";

/** `merged` and `deleted` are a person's doing. */
export type BranchState = "unlanded" | "landed" | "reverted" | "merged" | "deleted" | "discarded";

export type LandingOutcome =
  | "landed"
  /** With `--pr`, in place of `landed`. */
  | "pull_request"
  | "push_failed"
  | "conflict"
  | "checks_failed"
  | "setup_failed"
  /** The checkout of the target has uncommitted changes in the job's files. */
  | "overlaps"
  /** A job that it follows has not landed. */
  | "needs_other"
  /** The branch is no longer what the person who asked had looked at. */
  | "changed"
  | "not_done"
  | "nothing_to_land";

export interface LandingResult {
  id: string;
  outcome: LandingOutcome;
  /** A whole sentence. */
  reason: string;
  into: string | null;
  /** The job's last commit on the target. */
  commit: string | null;
  /** The files that conflict or overlap. */
  files: readonly string[];
  /** The end of what a failed command printed. */
  output: string;
  /** The check fails on the target alone too. */
  fails_without?: boolean;
  /** The address of its pull request. */
  url?: string;
}

export function resultOf(
  id: string,
  outcome: LandingOutcome,
  reason: string,
  more: Partial<LandingResult> = {},
): LandingResult {
  return { id, outcome, reason, into: null, commit: null, files: [], output: "", ...more };
}

/** Null while the job has no commit. */
export function branchStateOf({ commit, landings = [], byHand, discarded }: Worktree): BranchState | null {
  if (discarded) return "discarded";
  if (commit === null) return null;
  const last = landings.findLast(({ state }) => state !== "moving");
  // After a follow-up, the job has newer work than the landing had.
  if (last && (commit === last.tip || commit === last.after)) return last.state === "landed" ? "landed" : "reverted";
  return byHand ?? "unlanded";
}

export const CUT_OFF =
  "Its landing was cut off, so your files may lag behind the branch. Land it again before you commit.";

export function wasCutOff({ landings = [] }: Worktree): boolean {
  return landings.some(({ state }) => state === "moving");
}

export function landedOf({ landings = [] }: Worktree): Landing[] {
  return landings.filter(({ state }) => state === "landed");
}

/** The commit that later work starts from: the job's own as it is on the target, once it has landed. */
export function latestCommitOf(worktree: Worktree): string | null {
  return branchStateOf(worktree) === "landed" ? (landedOf(worktree).at(-1)?.after ?? null) : worktree.commit;
}

export function hasUnlandedWork({ worktree, policy }: Job): boolean {
  return worktree !== null && !worktree.removed && !isReadOnly(policy.role) && branchStateOf(worktree) === "unlanded";
}

/** Its branch waits for a person to land it. A child's is its lead's to collect. */
export function isReadyToLand(job: Job): boolean {
  return job.status.state === "done" && job.ancestors.length === 0 && hasUnlandedWork(job);
}

/** Whether one of these jobs with a branch will go on with no help from a person. They are oldest first. */
export function mayFinishMore(jobs: readonly Job[]): boolean {
  const stuck = new Set<string>();
  for (const { id, status, after, ancestors } of jobs) {
    const goesOn =
      status.state === "running" || (status.state === "queued" && !after.some((each) => stuck.has(each.id)));
    if (goesOn && ancestors.length === 0) return true;
    if (status.state !== "done") stuck.add(id);
  }
  return false;
}

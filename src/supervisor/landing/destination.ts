// The branch that a landing moves: a person's, or the one that a lead has checked out.
import { join } from "node:path";
import { sha256 } from "../../core/digest.ts";
import { BelayError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { homeOf } from "../../host/home.ts";
import { Replayer, type Repository } from "../../host/landing/replay.ts";
import { currentBranchOf, Target } from "../../host/landing/target.ts";
import { tryLock } from "../../host/lock.ts";
import { topOf } from "../../host/worktrees/clone.ts";
import { fetchFrom } from "../../host/worktrees/publish.ts";
import type { Runtime } from "../runtime.ts";
import { confinementOf, repositoryOf } from "../workspace/job-repository.ts";
import { type LandingContext, stopIfCalledOff } from "./check-commit.ts";

const LOCK_POLL_MS = 100;

export interface Destination {
  target: Target;
  replayer: Replayer;
  /** For git in the person's repository. */
  sandbox: readonly string[];
  /** The target's tip, with all that it needs in the person's repository. */
  tip(): Promise<string>;
  /** Whether landed commits are to be signed. Nobody is there to give a lead a passphrase. */
  signs(): Promise<boolean>;
}

export async function destinationOf(
  rt: Runtime,
  repository: Repository,
  into: string,
  lead: Job | undefined,
): Promise<Destination> {
  if (!lead) {
    const [target, replayer] = [new Target(into, repository.checkout, rt.env), new Replayer(repository, rt.env)];
    return { target, replayer, sandbox: [], tip: () => target.tip(), signs: () => replayer.signs() };
  }
  const { env, sandbox } = await confinementOf(rt, lead);
  const target = new Target(into, topOf(lead.workspace), env, sandbox);
  const own = lead.worktree && (await repositoryOf(rt, lead, lead.worktree));
  async function tip(): Promise<string> {
    const commit = await target.tip();
    if (own) await fetchFrom(own, own.worktree.path, own.shared, commit);
    return commit;
  }
  // A lead with a repository of its own cannot have changed the settings of the person's, nor may it write there.
  const inShared = own?.isPrivate ? [] : sandbox;
  return {
    target,
    replayer: new Replayer(repository, env, inShared),
    sandbox: inShared,
    tip,
    signs: async () => false,
  };
}

/** The only branch that a job may land on. */
export async function branchOfLead(rt: Runtime, lead: Job, asked: string | undefined): Promise<string> {
  if (lead.policy.role.write !== null)
    throw new BelayError(
      "refused",
      `The ${lead.policy.role.name} role may not land work. Say in your answer which jobs are ready.`,
    );
  const { env, sandbox } = await confinementOf(rt, lead);
  const branch = await currentBranchOf(lead.workspace, env, sandbox);
  if (!branch)
    throw new BelayError("refused", "No branch is checked out in this job's folder. Switch to one, and land again.");
  if (asked === undefined || asked === branch) return branch;
  throw new BelayError("refused", `A job may land only into its own branch, ${branch}. Leave out --into.`);
}

/** One landing at a time in a repository. The kernel frees the lock of a process that dies. */
export async function withLandingLock<T>(
  { rt, signal, say }: LandingContext,
  gitFolder: string,
  work: () => Promise<T>,
): Promise<T> {
  const file = join(homeOf(rt.env), `landing-${sha256(gitFolder).slice(0, 16)}.lock`);
  let lock = tryLock(file);
  if (!lock) say("Waiting for another landing in this repository.");
  while (!lock) {
    await rt.clock.sleep(LOCK_POLL_MS, signal);
    stopIfCalledOff(signal);
    lock = tryLock(file);
  }
  try {
    return await work();
  } finally {
    lock.release();
  }
}

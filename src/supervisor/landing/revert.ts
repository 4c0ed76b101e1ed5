// The rollback of a job that has landed: a new commit on the target, which must pass the checks like any landing.
import { BelayError } from "../../core/errors.ts";
import type { Job, Landing, Worktree } from "../../core/job.ts";
import { listOf } from "../../core/text.ts";
import { checkoutOf } from "../../host/worktrees/clone.ts";
import { writeAudit } from "../audit/write.ts";
import { withJobSecrets } from "../secrets.ts";
import { changeWorktree, withLanding } from "../workspace/branch-state.ts";
import { checkCommit, type LandingContext } from "./check-commit.ts";
import { destinationOf, withLandingLock } from "./destination.ts";

export interface Revert {
  id: string;
  applied: boolean;
  into: string;
  /** The files that the new commit changes. */
  files: string[];
  commit: string | null;
}

interface RevertRequest {
  /** Brings back a job that was reverted. */
  undo: boolean;
  confirm(preview: Revert): Promise<boolean>;
}

export async function revertLanded(
  shared: LandingContext,
  job: Job,
  { undo, confirm }: RevertRequest,
): Promise<Revert> {
  const context = { ...shared, rt: await withJobSecrets(shared.rt, job) };
  const { rt } = context;
  const worktree = job.worktree as Worktree;
  const landings = (worktree.landings ?? []).filter(({ state }) => state === (undo ? "reverted" : "landed"));
  const into = landings[0]?.into;
  if (!into)
    throw new BelayError(
      "bad_usage",
      undo ? `Job ${job.id} has no revert to undo.` : `Job ${job.id} is already reverted.`,
    );

  const repository = { gitFolder: worktree.gitFolder, checkout: checkoutOf(worktree) };
  const { target, replayer, signs } = await destinationOf(rt, repository, into, undefined);
  return withLandingLock(context, worktree.gitFolder, async () => {
    const onto = await target.tip();
    const message = `${undo ? "Bring back" : "Revert"}: ${job.title.replaceAll("\0", "")}\n\nBelay-Job: ${job.id}\n`;
    let top = onto;
    for (const { before, after } of undo ? landings : landings.toReversed()) {
      const change = await (undo
        ? replayer.changeBetween(before, after, message)
        : replayer.changeBetween(after, before, message));
      const replayed = await replayer.replay(top, change, true);
      if (replayed.type === "conflict")
        throw refusal(job, into, `Later commits have changed ${listOf(replayed.paths, 5)} too.`, landings);
      top = await replayer.write(top, replayed.steps, change);
    }
    const preview = { id: job.id, applied: false, into, files: await replayer.pathsBetween(onto, top), commit: null };
    if (preview.files.length === 0 || !(await confirm(preview))) return preview;

    // The job's own checks are about the very work that is taken away.
    const failure = await checkCommit(context, top, [undo ? job : { ...job, policy: { ...job.policy, checks: [] } }]);
    if (failure) throw refusal(job, into, `It would break ${into}. ${failure.reason}`, landings);
    const overlap = await target.overlapWith(preview.files);
    if (overlap.length > 0) throw refusal(job, into, `You have uncommitted work in ${listOf(overlap, 10)}.`, landings);
    const steps = [{ tree: `${top}^{tree}`, source: null }];
    const commit = await replayer.write(onto, steps, { tip: top, excluded: [], message }, await signs());
    if (!(await target.move(onto, commit))) throw refusal(job, into, `${into} moved while its checks ran.`, landings);

    const state = undo ? "landed" : "reverted";
    await rt.store.writeDurably(job, async (tx) => {
      for (const landing of landings) await changeWorktree(tx, job, (now) => withLanding(now, { ...landing, state }));
      await writeAudit(rt, tx, job, [{ type: "job.reverted", by: rt.actor, into, commit, undo }]);
    });
    return { ...preview, applied: true, commit };
  });
}

function refusal({ id }: Job, into: string, why: string, landings: readonly Landing[]): BelayError {
  const ranges = landings.map(({ before, after }) => `${before.slice(0, 8)}..${after.slice(0, 8)}`).join(" and ");
  return new BelayError("refused", `${into} was not changed. ${why} The commits of job ${id} there are ${ranges}.`);
}

import { existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { BelayError, explainSystemError, messageOf } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { latestCommitOf } from "../../core/landing.ts";
import { listOf } from "../../core/text.ts";
import { makeIgnoredFolder } from "../../host/files.ts";
import { createClone } from "../../host/worktrees/clone.ts";
import { isPrepared } from "../../host/worktrees/notes.ts";
import { markPrepared } from "../../host/worktrees/prepare.ts";
import { discardFolder } from "../../host/worktrees/remove.ts";
import { type JobRepository, tipOf } from "../../host/worktrees/repository.ts";
import { shellOf } from "../checks/run-shell.ts";
import { predecessorsOf } from "../find-job.ts";
import type { AttemptStart } from "../guard/context.ts";
import { publishAmendments } from "../workspace/commit-worktree.ts";
import { repositoryOf } from "../workspace/job-repository.ts";
import { setUpFolder } from "../workspace/set-up-folder.ts";

/** Makes the job's worktree, copies files into it and runs its setup, once. A failure halts the attempt. */
export async function prepareWorktree(start: AttemptStart): Promise<void> {
  const { rt, job, writer } = start;
  if (!job.worktree) return;
  const settings = job.policy.worktree;
  const fail = (reason: string): void => writer.close({ type: "failed", reason, failures: [], inSetup: true });
  try {
    if (isPrepared(job.worktree)) return;
    await clearTheWay(start, await repositoryOf(rt, job, job.worktree));
    const followed = await rt.store.read((tx) => predecessorsOf(tx, job));
    for (const each of followed) await publishAmendments(rt, each);
    // The sandbox depends on which files exist, so it is worked out again.
    mkdirSync(job.worktree.path, { recursive: true });
    const repository = await repositoryOf(rt, job, job.worktree);
    const { tips, emptySubmodules } = await createClone(repository, job.project);
    if (emptySubmodules.length > 0)
      writer.notice(
        `These submodules are empty, since your checkout lacks their commits: ${listOf(emptySubmodules, 5)}.`,
      );
    const merged = await mergeFollowed(repository, followed);
    const { copied, failure } = await setUpFolder(rt, {
      settings,
      source: job.worktree.source,
      workspace: job.workspace,
      shell: shellOf(start),
      say: (text) => writer.pass([{ type: "notice", text }]),
    });
    if (failure) return fail(failure);
    await markPrepared(repository, [...merged, ...tips], copied, settings.setup.length > 0);
  } catch (error) {
    fail(`The worktree could not be made. ${messageOf(explainSystemError(error))}`);
  }
}

/** No agent has worked in a folder that was never prepared. But an agent may also have removed its own repository. */
async function clearTheWay({ job, writer, rt }: AttemptStart, repository: JobRepository): Promise<void> {
  const { path, commit } = repository.worktree;
  const hasWorked = Boolean(job.changes?.count);
  if (hasWorked && existsSync(path)) {
    const aside = `${path}-${rt.randomHex(2)}`;
    renameSync(path, aside);
    writer.notice(`The repository of earlier attempts is gone, so the job starts afresh. Their files are in ${aside}.`);
  } else if (hasWorked && !commit) {
    writer.notice("The worktree of earlier attempts is gone, with whatever they had not committed.");
  }
  makeIgnoredFolder(dirname(path));
  await discardFolder(repository);
}

/** A job that follows several starts from the first one's branch, with the others merged in. Returns the last merge, if any. */
async function mergeFollowed({ own, worktree }: JobRepository, followed: readonly Job[]): Promise<string[]> {
  const others = worktree.commit ? [] : followed.filter((each) => each.worktree).slice(1);
  for (const { id, worktree: theirs } of others) {
    const tip = theirs && ((await tipOf(own, theirs.branch)) ?? latestCommitOf(theirs));
    const identity = ["-c", "user.name=Belay", "-c", "user.email=belay@localhost"];
    if (tip && (await own.maybe(...identity, "merge", "--ff", "--no-gpg-sign", "-m", `Merge job ${id}`, tip)) === null)
      throw new BelayError(
        "git_failed",
        `The branch of job ${id} conflicts with another that this job follows. Land them first, with --resolve.`,
      );
  }
  return others.length > 0 ? [await own.run("rev-parse", "HEAD")] : [];
}

import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { explainSystemError, messageOf } from "../../core/errors.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import { matchesName } from "../../core/risk/wildcard.ts";
import { clipStart, listOf, oneLine } from "../../core/text.ts";
import { makeIgnoredFolder } from "../../host/files.ts";
import { createClone } from "../../host/worktrees/clone.ts";
import { isPrepared } from "../../host/worktrees/notes.ts";
import { markPrepared } from "../../host/worktrees/prepare.ts";
import { discardFolder } from "../../host/worktrees/remove.ts";
import type { JobRepository } from "../../host/worktrees/repository.ts";
import { runShell } from "../checks/run-shell.ts";
import { requireJob } from "../find-job.ts";
import type { AttemptStart } from "../guard/context.ts";
import { publishAmendments } from "../workspace/commit-worktree.ts";
import { repositoryOf } from "../workspace/job-repository.ts";

/** Makes the job's worktree, copies files into it and runs its setup, once. A failure halts the attempt. */
export async function prepareWorktree(start: AttemptStart, currentPathPolicy: () => PathPolicy): Promise<void> {
  const { rt, job, writer } = start;
  if (!job.worktree) return;
  const { setup, timeoutMs } = job.policy.worktree;
  const fail = (reason: string): void => writer.close({ type: "failed", reason, failures: [] });
  try {
    if (isPrepared(job.worktree)) return;
    await clearTheWay(start, await repositoryOf(rt, job, job.worktree));
    const followed = job.after && { project: job.project, id: job.after.id };
    if (followed) await publishAmendments(rt, await rt.store.read((tx) => requireJob(tx, followed)));
    // The sandbox depends on which files exist, so it is worked out again.
    const repository = await repositoryOf(rt, job, job.worktree);
    const { tips, emptySubmodules } = await createClone(repository, job.project);
    if (emptySubmodules.length > 0)
      writer.notice(
        `These submodules are empty, since your checkout lacks their commits: ${listOf(emptySubmodules, 5)}.`,
      );
    mkdirSync(job.workspace, { recursive: true });
    const copied = copyFiles(start, job.worktree.source);
    await rt.envFiles?.search(rt.env);
    for (const command of setup) {
      await writer.pass([{ type: "notice", text: `Preparing the worktree: ${command}` }]);
      const { how, output } = await runShell(
        { ...start, pathPolicy: currentPathPolicy() },
        command,
        timeoutMs,
        job.workspace,
      );
      await rt.envFiles?.search(rt.env);
      if (!how) continue;
      const shownCommand = oneLine(rt.secrets.redact(command), 200);
      const shownOutput = oneLine(clipStart(rt.secrets.redact(output), 600), 600);
      return fail(`The worktree's setup \`${shownCommand}\` ${how}. ${shownOutput}`.trim());
    }
    await markPrepared(repository, tips, copied, setup.length > 0);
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

/** Copies the files that `worktree.copy` lists, and returns the paths of the copies. */
function copyFiles({ job, writer }: AttemptStart, source: string): string[] {
  return job.policy.worktree.copy.flatMap((entry) => {
    const paths = entry
      .split("/")
      .filter((part) => part !== "" && part !== ".")
      .reduce((folders, part) => folders.flatMap((folder) => matchesIn(source, folder, part)), [""]);
    if (paths.length === 0) writer.notice(`\`worktree.copy\` names ${entry}, which is not in ${source}.`);
    return paths.map((path) => {
      // A link is followed, so that an edit of the copy cannot reach the original.
      cpSync(realpathSync(join(source, path)), join(job.workspace, path), { recursive: true, verbatimSymlinks: true });
      return join(job.workspace, path);
    });
  });
}

function matchesIn(source: string, folder: string, glob: string): string[] {
  if (!statSync(join(source, folder), { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(join(source, folder)).flatMap((name) => (matchesName(glob, name) ? join(folder, name) : []));
}

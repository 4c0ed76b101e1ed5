import { cpSync, mkdirSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { explainSystemError, messageOf } from "../../core/errors.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import { matchesName } from "../../core/risk/wildcard.ts";
import { clipStart, listOf, oneLine } from "../../core/text.ts";
import { WorktreeFolder } from "../../host/worktrees.ts";
import { runShell } from "../checks/run-shell.ts";
import type { AttemptStart } from "../guard/context.ts";

/** Makes the job's worktree, copies files into it and runs its setup, once. A failure halts the attempt. */
export async function prepareWorktree(start: AttemptStart, currentPathPolicy: () => PathPolicy): Promise<void> {
  const { rt, job, writer } = start;
  if (!job.worktree) return;
  const { setup, timeoutMs } = job.policy.worktree;
  const folder = new WorktreeFolder(job.worktree, rt.env);
  const fail = (reason: string): void => writer.close({ type: "failed", reason, failures: [] });
  try {
    if (await folder.isPrepared()) return;
    if (job.changes?.count && !job.worktree.commit)
      writer.notice("The worktree of earlier attempts is gone, with whatever they had not committed.");
    await folder.create();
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
    const exposed = await folder.markPrepared(copied);
    if (exposed.length > 0)
      writer.notice(`Git does not ignore ${listOf(exposed, 5)}, so the agent could commit that. Add it to .gitignore.`);
  } catch (error) {
    fail(`The worktree could not be made. ${messageOf(explainSystemError(error))}`);
  }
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

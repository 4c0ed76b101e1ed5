import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { explainSystemError, messageOf } from "../../core/errors.ts";
import type { Place } from "../../core/risk/place.ts";
import { matchesName } from "../../core/risk/wildcard.ts";
import { clipStart, oneLine } from "../../core/text.ts";
import { WorktreeFolder } from "../../host/worktrees.ts";
import { runShell } from "../checks/run-shell.ts";
import type { Live } from "../jobs/live.ts";

type Setting = Omit<Live, "role" | "place" | "tracker">;

/** Makes the job's worktree, copies files into it and runs its setup, once. A failure closes the gate. */
export async function prepareWorktree(setting: Setting, placeNow: () => Place): Promise<void> {
  const { rt, job, gate } = setting;
  if (!job.worktree) return;
  const { setup, timeoutMs } = job.policy.worktree;
  const folder = new WorktreeFolder(job.worktree, rt.env);
  const fail = (reason: string): void => gate.close({ type: "failed", reason, failures: [] });
  try {
    if (await folder.isPrepared()) return;
    await folder.create();
    mkdirSync(job.workspace, { recursive: true });
    const copied = copyFiles(setting, job.worktree.source);
    for (const command of setup) {
      await gate.pass([{ type: "notice", text: `Preparing the worktree: ${command}` }]);
      const { how, output } = await runShell({ ...setting, place: placeNow() }, command, timeoutMs, job.workspace);
      if (how)
        return fail(
          `The worktree's setup \`${oneLine(command, 200)}\` ${how}. ${oneLine(clipStart(output, 600), 600)}`.trim(),
        );
    }
    await folder.markPrepared(copied);
  } catch (error) {
    fail(`The worktree could not be made. ${messageOf(explainSystemError(error))}`);
  }
}

/** Gives the copies. The last part of an entry may have wildcards. */
function copyFiles({ job, gate }: Setting, source: string): string[] {
  return job.policy.worktree.copy.flatMap((entry) => {
    const from = join(source, dirname(entry));
    const names = existsSync(from) ? readdirSync(from).filter((name) => matchesName(basename(entry), name)) : [];
    if (names.length === 0) gate.notice(`\`worktree.copy\` names ${entry}, which is not in ${source}.`);
    return names.map((name) => {
      const copy = join(job.workspace, dirname(entry), name);
      // A link is followed, so that an edit of the copy cannot reach the original.
      cpSync(realpathSync(join(from, name)), copy, { recursive: true, verbatimSymlinks: true });
      return copy;
    });
  });
}

import type { Project } from "../../config/project.ts";
import { BelayError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { listOf } from "../../core/text.ts";
import { configOf } from "../../supervisor/config.ts";
import { publishViews } from "../../supervisor/jobs/views.ts";
import { type Revert, revertLanded } from "../../supervisor/landing/revert.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import { askYesOrNo, hasTerminal } from "../ask.ts";
import { abortOnSignals } from "../controls.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { print, printJson, safe, say } from "../view/terminal.ts";

interface RevertOptions extends JsonOption {
  undo?: boolean | undefined;
  dryRun?: boolean | undefined;
  yes?: boolean | undefined;
}

/** `belay rollback` for a job that has landed. */
export async function revert(
  rt: Runtime,
  project: Project,
  job: Job,
  { json, undo = false, dryRun, yes }: RevertOptions,
): Promise<void> {
  async function confirm({ into, files }: Revert): Promise<boolean> {
    const what = undo ? "bring its work back" : "revert it";
    say(`Job ${job.id} has landed on ${into}. A new commit there can ${what}, in ${listOf(files, 20)}.`);
    if (dryRun || yes) return !dryRun;
    if (hasTerminal()) return askYesOrNo("Go ahead?");
    throw new BelayError("bad_usage", "There is no terminal to ask at. Preview with --dry-run, then pass --yes.");
  }
  const context = { rt, project: project.name, config: configOf(project.root, rt.env), signal: abortOnSignals(), say };
  const report = await revertLanded(context, job, { undo, confirm });
  await publishViews(rt, job, { trouble: say });
  if (!report.applied && !dryRun && report.files.length > 0) process.exitCode = EXIT.failed;
  if (json) printJson(report);
  else print(safe(conclusion(report, undo)));
}

function conclusion({ id, into, files, commit }: Revert, undo: boolean): string {
  if (!commit) return files.length > 0 ? "Nothing was changed." : `There is nothing to change on ${into}.`;
  const where = `on ${into}, as ${commit.slice(0, 8)}`;
  return undo ? `Brought back ${where}.` : `Reverted ${where}. To undo: belay rollback ${id} --undo`;
}

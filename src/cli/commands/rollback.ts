import { BelayError } from "../../core/errors.ts";
import type { GitOutcome } from "../../core/git-state.ts";
import { branchStateOf } from "../../core/landing.ts";
import { KEPT_BECAUSE } from "../../core/rollback-words.ts";
import type { Scope } from "../../core/timeline.ts";
import { findJob } from "../../store/jobs.ts";
import { configOf } from "../../supervisor/config.ts";
import { restore } from "../../supervisor/jobs/restore.ts";
import { resolveSnapshotOwner } from "../../supervisor/workspace/find.ts";
import type { RollbackReport } from "../../supervisor/workspace/rollback.ts";
import { askYesOrNo, hasTerminal } from "../ask.ts";
import { inProject } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { pathsIn } from "../paths.ts";
import { pathText, uncoveredLines } from "../view/files.ts";
import { print, printJson, safe, say } from "../view/terminal.ts";

interface RollbackOptions extends JsonOption {
  scope: Scope;
  undo?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  keep?: string[];
}

export function rollback(name: string, { json, scope, undo, dryRun, yes, keep }: RollbackOptions): Promise<void> {
  let asked = false;
  async function confirm(preview: RollbackReport): Promise<boolean> {
    if (yes) return true;
    if (!hasTerminal())
      throw new BelayError("bad_usage", "There is no terminal to ask at. Preview with --dry-run, then pass --yes.");
    for (const line of planLines(preview)) say(line);
    asked = true;
    return askYesOrNo("Go ahead?");
  }

  return inProject(async (rt, project) => {
    const owner = await resolveSnapshotOwner(rt, project.name, name, () => configOf(project.root, rt.env));
    const job = await rt.store.read((tx) => findJob(tx, owner));
    const state = job?.status.state === "done" && job.worktree && branchStateOf(job.worktree);
    if (job && (state === "landed" || state === "reverted")) {
      if (keep)
        throw new BelayError("bad_usage", `Job ${job.id} has landed, and is reverted as a whole. Leave out --keep.`);
      return (await import("./revert.ts")).revert(rt, project, job, { json, undo, dryRun, yes });
    }
    const request = { ...(undo ? { undo } : { scope }), keep: pathsIn(owner.workspace, keep) };
    const report = await restore(rt, owner, request, dryRun ? "dry_run" : confirm, say);
    if (asked && !report.applied) process.exitCode = EXIT.failed;
    if (json) printJson(report);
    else print([...(asked ? [] : planLines(report)), conclusion(report, undo)].join("\n"));
  });
}

function planLines({
  restored,
  removed,
  conflicts,
  uncovered,
  git,
  uncertain,
  kept,
  applied,
}: RollbackReport): string[] {
  const doubted = new Set(uncertain);
  const steps = [
    ...restored.map((path) => ({ path, line: `restore  ${pathText(path)}` })),
    ...removed.map((path) => ({ path, line: `remove   ${pathText(path)}` })),
    ...git.filter(({ action }) => action !== "keep").map((outcome) => ({ path: outcome.path, line: gitLine(outcome) })),
  ];
  const linesOf = (isDoubted: boolean): string[] =>
    steps.filter(({ path }) => doubted.has(path) === isDoubted).map(({ line }) => line);
  const advice = applied ? "" : " To leave one as it is, add --keep PATH.";
  return [
    ...linesOf(false),
    ...(doubted.size > 0 ? [`These changed while a script ran, so they may be yours.${advice}`, ...linesOf(true)] : []),
    ...[...conflicts, ...git].flatMap(({ path, reason }) => (reason ? conflictLine(path, reason) : [])),
    ...(kept ? [`Copies of what may be yours ${applied ? "are" : "will be"} in ${safe(kept)}`] : []),
    ...uncoveredLines(uncovered),
  ];
}

function gitLine({ action, path, detail, kept_as }: GitOutcome): string {
  const remarks = [detail, kept_as && `its commits stay as ${kept_as}`].filter(Boolean).join("; ");
  return `${action.padEnd(8)} ${pathText(path)}${remarks && ` (${safe(remarks)})`}`;
}

function conflictLine(path: string, reason: keyof typeof KEPT_BECAUSE): string {
  return `conflict ${pathText(path)}${reason === "edited_between" ? "" : " is kept"}: ${KEPT_BECAUSE[reason]}`;
}

function conclusion(
  { id, applied, restored, removed, conflicts, git }: RollbackReport,
  undo: boolean | undefined,
): string {
  const inGit = (action: GitOutcome["action"]): number => git.filter((each) => each.action === action).length;
  const [back, gone] = [restored.length + inGit("restore"), removed.length + inGit("remove")];
  if (!applied) return back + gone > 0 ? "Nothing was changed." : "There is nothing to roll back.";
  const counts = `${back} restored, ${gone} removed, ${conflicts.length + inGit("keep")} kept as conflicts`;
  return undo ? `The rollback is undone: ${counts}.` : `Rolled back: ${counts}. To undo: belay rollback ${id} --undo`;
}

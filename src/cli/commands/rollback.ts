import { BelayError } from "../../core/errors.ts";
import type { Conflict } from "../../core/rollback.ts";
import type { Scope } from "../../core/timeline.ts";
import { configOf } from "../../supervisor/config.ts";
import { restore } from "../../supervisor/jobs/restore.ts";
import { resolveSnapshotOwner } from "../../supervisor/workspace/find.ts";
import type { RollbackReport } from "../../supervisor/workspace/rollback.ts";
import { askYesOrNo, hasTerminal } from "../ask.ts";
import { inProject } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { pathText, uncoveredLines } from "../view/files.ts";
import { print, printJson, say } from "../view/terminal.ts";

const KEPT_BECAUSE: Record<Conflict["reason"], string> = {
  changed: "someone else changed it since",
  not_empty: "it holds something that stays",
  no_parent: "its folder is gone",
  not_saved: "its earlier content was never saved",
};

interface RollbackOptions extends JsonOption {
  scope: Scope;
  undo?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

export function rollback(name: string, { json, scope, undo, dryRun, yes }: RollbackOptions): Promise<void> {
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
    const owner = await resolveSnapshotOwner(rt, project.name, name, () => configOf(project.root).snapshots);
    const report = await restore(rt, owner, undo ? { undo } : { scope }, dryRun ? "dry_run" : confirm, say);
    if (asked && !report.applied) process.exitCode = EXIT.failed;
    if (json) printJson(report);
    else print([...(asked ? [] : planLines(report)), conclusion(report, undo)].join("\n"));
  });
}

function planLines({ restored, removed, conflicts, uncovered }: RollbackReport): string[] {
  return [
    ...restored.map((path) => `restore  ${pathText(path)}`),
    ...removed.map((path) => `remove   ${pathText(path)}`),
    ...conflicts.map(({ path, reason }) => `conflict ${pathText(path)} is kept: ${KEPT_BECAUSE[reason]}`),
    ...uncoveredLines(uncovered),
  ];
}

function conclusion({ id, applied, restored, removed, conflicts }: RollbackReport, undo: boolean | undefined): string {
  if (!applied) return restored.length + removed.length > 0 ? "Nothing was changed." : "There is nothing to roll back.";
  const counts = `${restored.length} restored, ${removed.length} removed, ${conflicts.length} kept as conflicts`;
  return undo ? `The rollback is undone: ${counts}.` : `Rolled back: ${counts}. To undo: belay rollback ${id} --undo`;
}

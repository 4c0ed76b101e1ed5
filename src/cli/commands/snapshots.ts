import { statOfPatch } from "../../core/patch-stat.ts";
import { formatBytes, listOf } from "../../core/text.ts";
import { configOf } from "../../supervisor/config.ts";
import { currentDiffOf } from "../../supervisor/landing/diff.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { resolveSnapshotOwner } from "../../supervisor/workspace/find.ts";
import { collect } from "../../supervisor/workspace/gc-snapshots.ts";
import { collectWorktrees } from "../../supervisor/workspace/gc-worktrees.ts";
import { saveSnapshot } from "../../supervisor/workspace/save-snapshot.ts";
import { inProject, refuseInsideJob, withJobService } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { pathText, secretLines, statLines, uncoveredLines } from "../view/files.ts";
import { out, print, printJson, safe, say } from "../view/terminal.ts";

export async function diff(
  name: string,
  { json, showSecrets, stat }: JsonOption & { showSecrets?: boolean; stat?: boolean },
): Promise<void> {
  if (showSecrets) await refuseInsideJob();
  const found = (await enclosingJob())
    ? await withJobService((service) => service.diff(name))
    : await inProject(async (rt, project) =>
        currentDiffOf(rt, await resolveSnapshotOwner(rt, project.name, name, () => configOf(project.root, rt.env)), {
          showSecrets,
        }),
      );
  if (json) return printJson(stat ? { ...found, stat: statOfPatch(found) } : found);
  if (stat) return print(statLines(statOfPatch(found)).join("\n"));
  for (const { path, change } of found.changes) say(`${change.padEnd(8)} ${pathText(path)}`);
  if (found.changes.length === 0) say("No changes.");
  for (const line of uncoveredLines(found.uncovered)) say(line);
  for (const line of secretLines(found)) say(line);
  // Piped, it is a patch for `git apply`, in which every byte counts.
  process.stdout.write(process.stdout.isTTY ? safe(found.patch).replace(/^[-+@].*/gm, colour) : found.patch);
}

function colour(line: string): string {
  return line.startsWith("+") ? out.green(line) : line.startsWith("-") ? out.red(line) : out.cyan(line);
}

export function snapshot({ json, message }: JsonOption & { message?: string }): Promise<void> {
  return inProject(async (rt, { name, root }) => {
    const saved = await saveSnapshot(
      rt,
      { project: name, workspace: root, settings: configOf(root, rt.env).snapshots },
      message ?? null,
    );
    if (json) printJson(saved);
    else
      print(
        [
          `Saved snapshot ${saved.id}. Compare with \`belay diff ${saved.id}\`; return with \`belay rollback ${saved.id}\`.`,
          ...uncoveredLines(saved.uncovered),
        ].join("\n"),
      );
  });
}

export function gc({
  json,
  olderThan,
  dryRun = false,
}: JsonOption & { olderThan?: number; dryRun?: boolean }): Promise<void> {
  return inProject(async (rt, { name, root }) => {
    const settings = configOf(root, rt.env).snapshots;
    const worktrees = await collectWorktrees(rt, name, dryRun);
    const collected = await collect(rt, { name, root }, settings, olderThan ?? settings.keepMs, dryRun);
    const whose = collected.removed.length > 0 ? `the snapshots of ${listOf(collected.removed, 10)}` : "no snapshots";
    if (json) return printJson({ ...collected, ...worktrees });
    const { removed_worktrees: merged, kept_because, saved_files } = worktrees;
    print(dryRun ? `Would remove ${whose}.` : `Removed ${whose}, and freed ${formatBytes(collected.freed_bytes)}.`);
    if (merged.length > 0)
      print(`${dryRun ? "Would remove" : "Removed"} the merged worktrees and branches of ${listOf(merged, 10)}.`);
    for (const [id, folder] of Object.entries(saved_files))
      print(`The artifacts and left-out files of ${id} ${dryRun ? "would go to" : "are in"} ${safe(folder)}`);
    for (const [id, why] of Object.entries(kept_because)) print(`Kept the worktree of ${id}: ${safe(why)}`);
  });
}

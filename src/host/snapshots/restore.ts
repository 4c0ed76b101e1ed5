import { chmodSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { ABSENT, byPath, parentOf, TOP, type Version } from "../../core/edits.ts";
import { hasCode } from "../../core/errors.ts";
import type { Conflict, PathRestore, Restorable } from "../../core/rollback.ts";
import { isOnDisk } from "./compare.ts";
import { modeOf, statOf } from "./disk.ts";
import { draftOf, isDirect, note, OWNER_ACCESS, removeOne, settle } from "./journal.ts";
import { encodePath } from "./names.ts";
import { pace } from "./pace.ts";
import { saveFile } from "./save-file.ts";
import type { Shadow } from "./shadow.ts";
import type { Trees } from "./trees.ts";

/** Runs the steps, and gives those that could not run without destroying something else. */
export async function restore(trees: Trees, steps: readonly PathRestore[]): Promise<Conflict[]> {
  // Folders' modes come before any folder is opened for writing. Removals come before restores, which frees the
  // name where `readme` and `README` are the same file.
  const ordered = [
    ...steps.filter(isModeChange),
    ...steps.filter(({ action }) => action === "remove").reverse(),
    ...steps.filter((step) => step.action === "restore" && !isModeChange(step)),
  ];
  const conflicts: Conflict[] = [];
  try {
    for (const step of ordered) {
      const reason = await run(trees, step).catch((error): Conflict["reason"] => {
        if (hasCode(error, "ENOTEMPTY")) return "not_empty";
        throw error;
      });
      if (reason) conflicts.push({ path: step.path, reason });
      await pace();
    }
  } finally {
    await settle(trees.shadow);
  }
  return conflicts.sort(byPath);
}

function isModeChange(step: PathRestore): step is PathRestore & { to: { mode: number } } {
  return step.action === "restore" && step.from.kind === "folder" && step.to.kind === "folder";
}

async function run(trees: Trees, step: PathRestore): Promise<Conflict["reason"] | undefined> {
  const { shadow } = trees;
  const absolute = shadow.absolute(step.path);
  if (!isDirect(absolute)) return step.action === "restore" ? "no_parent" : undefined;
  if (await isOnDisk(absolute, step.action === "restore" ? step.to : ABSENT)) return undefined;
  // A read-only folder that was opened to be emptied must get its mode back before it is compared.
  if (step.from.kind === "folder" && !isOpen(step.from.mode)) await settle(shadow);

  const change = await prepare(trees, step);
  if (!(await isOnDisk(absolute, step.from)) || !(await saveForUndo(trees, absolute, step.from))) return "changed";
  change();
  return undefined;
}

/** Stores what the step is about to destroy, if no snapshot has, even past the ceiling. False if it changed meanwhile. */
async function saveForUndo({ objects }: Trees, absolute: string, version: Version): Promise<boolean> {
  const stats = statOf(absolute);
  if (version.kind !== "file" || !version.unsaved || !stats) return true;
  // It may have a second link among the kept copies, and must not be copied for that reason.
  const saved = await saveFile(objects, absolute, { ...stats, nlink: 1 }, Number.POSITIVE_INFINITY, {
    fate: "deleted",
  });
  await objects.flush();
  return saved?.hash === version.hash;
}

/** Does the slow part of a step, so that little time lies between checking the path and changing it. */
async function prepare(trees: Trees, step: PathRestore): Promise<() => void> {
  const { shadow } = trees;
  const absolute = shadow.absolute(step.path);
  if (isModeChange(step)) return () => chmodSync(encodePath(absolute), step.to.mode);
  openParent(shadow, step.path);
  if (step.action === "remove") return () => removeOne(absolute);
  await writeDraft(trees, step.path, step.to);
  return () => {
    // A rename replaces neither a folder with a file nor a file with a folder.
    if (step.from.kind === "folder" || step.to.kind === "folder") {
      note(shadow, { state: "swapping", path: step.path });
      removeOne(absolute);
    }
    renameSync(encodePath(draftOf(absolute)), encodePath(absolute));
  };
}

function isOpen(mode: number): boolean {
  return (mode & OWNER_ACCESS) === OWNER_ACCESS;
}

function openParent(shadow: Shadow, path: string): void {
  const parent = shadow.absolute(parentOf(path));
  const stats = path === TOP ? undefined : statOf(parent);
  if (!stats || isOpen(stats.mode)) return;
  note(shadow, { state: "opened", path: parentOf(path), mode: modeOf(stats) });
  chmodSync(encodePath(parent), modeOf(stats) | OWNER_ACCESS);
}

async function writeDraft({ shadow, objects }: Trees, path: string, version: Restorable): Promise<void> {
  const draft = encodePath(draftOf(shadow.absolute(path)));
  note(shadow, { state: "drafting", path });
  if (version.kind === "link") return symlinkSync(encodePath(version.target), draft);
  if (version.kind === "folder") mkdirSync(draft);
  else await objects.writeTo(version.hash, draft);
  chmodSync(draft, version.mode);
}

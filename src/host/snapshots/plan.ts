import { childOf, type Edit, isWithin, parentOf, type Version } from "../../core/edits.ts";
import { outermost, type PathRestore, planRollback, type Rollback } from "../../core/rollback.ts";
import { capture } from "./capture.ts";
import { ifReachable, namesIn } from "./disk.ts";
import { hashOfFile } from "./hash.ts";
import { pace } from "./pace.ts";
import { editsOf, type Span } from "./spans.ts";
import { type SnapshotId, type Trees, versionOf } from "./trees.ts";

export interface RollbackPlan extends Rollback {
  /** The workspace as it was when the plan was made. */
  current: SnapshotId;
}

export async function plan(trees: Trees, spans: readonly Span[]): Promise<RollbackPlan> {
  const { shadow } = trees;
  const edits = await editsOf(trees, spans);
  const current = await capture(trees);
  const top = await trees.open(current);

  const versions = new Map<string, Version>();
  const contents = new Map<string, string[]>();
  for (const path of new Set(edits.flatMap(({ path }) => [path, parentOf(path)]))) {
    const excluded = isWithin(path, shadow.excluded);
    const version: Version = excluded
      ? { kind: "uncovered", reason: "excluded" }
      : versionOf(await trees.find(top, path));
    versions.set(path, version);
    // From the disk, because a snapshot does not list a `.git`.
    const names = version.kind === "folder" && ifReachable(() => namesIn(shadow.absolute(path)));
    if (names)
      contents.set(
        path,
        names.map((name) => childOf(path, name)),
      );
    await pace();
  }

  const rollback = planRollback(edits, { versions, contents, lost: await lostAmong(trees, edits) });
  await verify(trees, rollback.steps);
  const neverCovered = spans[0] ? await trees.uncovered(await trees.open(spans[0].before)) : [];
  return { ...rollback, current, uncovered: outermost([...neverCovered, ...rollback.uncovered]) };
}

/** The earlier contents that were never stored, or only as a hard link to a file that has changed since. */
async function lostAmong({ objects }: Trees, edits: readonly Edit[]): Promise<Set<string>> {
  const lost = new Set<string>();
  for (const { before } of edits) {
    if (before.kind !== "file" || objects.blobs.has(before.hash)) continue;
    const found = objects.plain.find(before.hash);
    const isLost = found ? found.isLink && (await hashOfFile(found.file))?.hash !== before.hash : before.unsaved;
    if (isLost) lost.add(before.hash);
  }
  return lost;
}

/** Both sides of each step must be sound: one to restore it, the other to undo that. */
export async function verify({ objects }: Trees, steps: readonly PathRestore[]): Promise<void> {
  const hashes = new Set<string>();
  for (const step of steps) {
    // An unsaved file is stored just before its step.
    if (step.from.kind === "file" && !step.from.unsaved) hashes.add(step.from.hash);
    if (step.action === "restore" && step.to.kind === "file") hashes.add(step.to.hash);
  }
  for (const hash of hashes) await objects.verify(hash);
}

import { childOf, isWithin, parentOf, type Version } from "../../core/edits.ts";
import { outermost, type PathRestore, planRollback, type Rollback } from "../../core/rollback.ts";
import { capture } from "./capture.ts";
import { ifReachable, namesIn } from "./disk.ts";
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

  const rollback = planRollback(edits, { versions, contents });
  await verify(trees, rollback.steps);
  const neverCovered = spans[0] ? await trees.uncovered(await trees.open(spans[0].before)) : [];
  return { ...rollback, current, uncovered: outermost([...neverCovered, ...rollback.uncovered]) };
}

/** Both sides of each step must be sound: one to restore it, the other to undo that. */
export async function verify({ objects }: Trees, steps: readonly PathRestore[]): Promise<void> {
  const versions = steps.flatMap((step) => (step.action === "restore" ? [step.from, step.to] : [step.from]));
  const hashes = new Set(versions.flatMap((version) => (version.kind === "file" ? [version.hash] : [])));
  for (const hash of hashes) await objects.get(hash);
}

import { childOf, type Edit, isWithin, parentOf, type Version } from "../../core/edits.ts";
import type { GitOutcome } from "../../core/git-state.ts";
import {
  type AttributedEdit,
  type Copy,
  outermost,
  type PathRestore,
  planRollback,
  type Rollback,
  versionsToKeep,
} from "../../core/rollback.ts";
import { capture } from "./capture.ts";
import { ifReachable, namesIn } from "./disk.ts";
import type { GitChoices } from "./git-state/plan.ts";
import { rollBackGit } from "./git-state/rollback.ts";
import { hashOfFile } from "./hash.ts";
import { pace } from "./pace.ts";
import { editsOf, type Span } from "./spans.ts";
import { type SnapshotId, type Trees, versionOf } from "./trees.ts";

export interface RollbackChoices {
  /** Paths to leave as they are, with all that is beneath them. */
  spared?: readonly string[] | undefined;
  /** No other path goes back. */
  only?: ReadonlySet<string> | undefined;
  leavesGit?: boolean | undefined;
  /** A commit that was pushed since this time stays. */
  pushedSinceMs?: number | undefined;
  /** Where to keep what may be a person's: a folder for plain copies, and a prefix for refs. */
  keepIn?: { folder: string; refs: string } | undefined;
}

export interface RollbackPlan extends Rollback {
  /** The workspace as it was when the plan was made. */
  current: SnapshotId;
  git: GitOutcome[];
  /** The paths that are to go back although a person may have changed them. */
  uncertain: string[];
  copies: Copy[];
  spans: readonly Span[];
  choices: RollbackChoices;
}

export async function plan(trees: Trees, spans: readonly Span[], choices: RollbackChoices): Promise<RollbackPlan> {
  const { shadow } = trees;
  const edits = (await attributedEditsOf(trees, spans)).filter(({ path }) => choices.only?.has(path) ?? true);
  const current = await capture(trees, { watched: await trees.watchedIn(spans.map(({ after }) => after)) });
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

  const present = { versions, contents, lost: await lostAmong(trees, edits) };
  const rollback = planRollback(edits, present, new Set(choices.spared));
  await verify(trees, rollback.steps);
  const git = await rollBackGit(trees, choices.leavesGit ? [] : spans, gitChoicesOf(choices, rollback), false);
  const doubted = new Set(edits.filter(({ isUncertain }) => isUncertain).map(({ path }) => path));
  const isFile = (step: PathRestore): boolean =>
    step.from.kind !== "folder" && !("to" in step && step.to.kind === "folder");
  const uncertain = rollback.steps.filter((step) => doubted.has(step.path) && isFile(step)).map(({ path }) => path);
  const gitCopies = git.copies.map(
    ({ path, hash }): Copy => ({ path, version: { kind: "file", mode: 0o600, size: 0, hash } }),
  );
  const neverCovered = spans[0] ? await trees.uncovered(await trees.open(spans[0].before)) : [];
  const restored = new Set(rollback.steps.map(({ path }) => path));
  return {
    ...rollback,
    current,
    uncovered: outermost([...neverCovered, ...rollback.uncovered]).filter(({ path }) => !restored.has(path)),
    git: git.outcomes,
    uncertain: [...uncertain, ...git.uncertain],
    copies: choices.keepIn ? [...versionsToKeep(edits, rollback, present), ...gitCopies] : [],
    spans,
    choices,
  };
}

export function gitChoicesOf(choices: RollbackChoices, { conflicts }: Rollback): Omit<GitChoices, "folder"> {
  return {
    spared: new Set(choices.spared),
    keepsStashes: conflicts.some(({ reason }) => reason !== "not_empty"),
    pushedSinceMs: choices.pushedSinceMs,
    keptRefs: choices.keepIn?.refs ?? "refs/belay/kept",
  };
}

async function attributedEditsOf(trees: Trees, spans: readonly Span[]): Promise<AttributedEdit[]> {
  const edits: AttributedEdit[][] = [];
  for (const span of spans) {
    const named = span.named && new Set(span.named);
    const own = await editsOf(trees, [span]);
    edits.push(own.map((edit) => ({ ...edit, isUncertain: named !== undefined && !isWithin(edit.path, named) })));
  }
  return edits.flat();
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

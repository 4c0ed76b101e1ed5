import { rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { ABSENT, type Edit, type FileChange, netChanges, type Uncovered, type Version } from "../../core/edits.ts";
import type { GitOutcome } from "../../core/git-state.ts";
import type { Footprint, Target } from "../../core/risk/footprint.ts";
import type { Conflict } from "../../core/rollback.ts";
import { SerialQueue } from "../../core/serial-queue.ts";
import { undoInCopy } from "./copy.ts";
import { gitChangesOf, rollBackGit } from "./git-state/rollback.ts";
import { keepCopies } from "./kept.ts";
import { uncommittedIn } from "./overwritten.ts";
import { patchOf } from "./patch.ts";
import { gitChoicesOf, plan, type RollbackChoices, type RollbackPlan, verify } from "./plan.ts";
import { type Keep, prune, roomAfter } from "./prune.ts";
import { restore } from "./restore.ts";
import { type CaptureRequest, captureLike, holds, lostWithoutSnapshots, type Saved, save } from "./save.ts";
import { Shadow, type SnapshotOptions } from "./shadow.ts";
import { editsOf, type Ownership, type Span, spanOf } from "./spans.ts";
import { type Endangered, type Named, resolveTargets } from "./targets.ts";
import { type TextEdit, textEdits, textOf } from "./texts.ts";
import { explain, peekAtTrees, withTrees } from "./transaction.ts";
import type { SnapshotId, Trees } from "./trees.ts";

export type { Keep, Named, Ownership, RollbackChoices, RollbackPlan, SnapshotId, SnapshotOptions, Span, TextEdit };

/** Spans are given oldest first. Paths are relative to the workspace. */
export interface Snapshots {
  /**
   * An unchanged workspace gives the same id. It goes on watching the ignored and large paths that the snapshot `like`
   * does. A capture that `signal` calls off fails.
   */
  capture(request?: CaptureRequest): Promise<SnapshotId>;
  /**
   * What an operation has changed since `base`, up to `after` or else now. `before` is `base` plus the changes that are
   * certainly somebody else's. In doubt, a change belongs to the operation.
   */
  captureSpan(base: SnapshotId, ownership: Ownership, after?: SnapshotId): Promise<Span>;
  /** The paths that a call names, as the disk has them now. */
  resolve(footprint: Footprint): Promise<Named>;
  /** The absolute paths of the files whose uncommitted changes a call's git commands would take away. */
  uncommittedIn(footprint: Footprint): Promise<string[]>;
  /** Whether the snapshot has these paths as they are now. It may say no although it has. */
  holds(id: SnapshotId, endangered: readonly Endangered[]): Promise<boolean>;
  /** Captures, and stores what is endangered even if it is ignored or large. */
  save(base: SnapshotId, endangered: readonly Endangered[], targets: readonly Target[]): Promise<Saved>;
  /** What a call would destroy for good if there were no snapshots. It never fails. */
  lostWithout(endangered: readonly Endangered[], rewinds: readonly Target[]): string[];
  /** The net change of the spans, without what a human changed between them. */
  changes(spans: readonly Span[]): Promise<FileChange[]>;
  /** The branches, tags and stashes that the spans changed, in words. */
  gitChanges(spans: readonly Span[]): Promise<string[]>;
  /** The `changes` as a unified diff, or its first `maxBytes`. Other calls go on while git makes it. */
  patch(spans: readonly Span[], maxBytes?: number, leftOut?: ReadonlySet<string>): Promise<string>;
  /** The text of the small changed files that are wanted, before and after each edit, oldest first. */
  texts(spans: readonly Span[], isWanted: (path: string) => boolean): Promise<TextEdit[]>;
  /** The text of a small file. Empty if the snapshot holds no such file. */
  read(id: SnapshotId, path: string): Promise<string>;
  /** What the snapshot does not hold, besides every `.git` and `.belay`. */
  uncovered(id: SnapshotId): Promise<Uncovered[]>;
  /** Captures the present and plans undoing the spans, or refuses if anything needed is not stored and sound. */
  plan(spans: readonly Span[], choices?: RollbackChoices): Promise<RollbackPlan>;
  /**
   * Gives the plan's conflicts and any that arose since. After a kill, planning and applying again finishes the job.
   * To undo, roll back the span `{ before: plan.current, after }`.
   */
  apply(plan: RollbackPlan): Promise<{ after: SnapshotId; conflicts: Conflict[]; git: GitOutcome[] }>;
  /** Every edit of the spans, oldest first. */
  edits(spans: readonly Span[]): Promise<Edit[]>;
  /** Empty for anything but a stored file of at most `maxBytes`. */
  text(version: Version, maxBytes: number): Promise<string>;
  paths(id: SnapshotId): Promise<string[]>;
  /** In a copy of the workspace, gives these paths their earlier versions. */
  undoInCopy(edits: readonly Edit[], copy: string): Promise<void>;
  /** How much more room the latest capture would have needed to store everything. */
  shortfallBytes(): number;
  /** How much room under the ceiling `prune` would make. */
  roomAfter(keep: Keep): Promise<number>;
  /** Forgets every other snapshot of the project. Gives the bytes freed. */
  prune(keep: Keep): Promise<number>;
  /** Removes the shadow of a workspace that is going away. Its contents go with the next `prune`. */
  discard(): Promise<void>;
}

/** Calls run one at a time for each workspace: in order within this object, and under a lock across processes. */
export function openSnapshots(options: SnapshotOptions): Snapshots {
  const shadow = new Shadow(options);
  const queue = new SerialQueue();
  let shortfallBytes = 0;

  function run<T>(work: (trees: Trees) => Promise<T>, contents?: "exclusive"): Promise<T> {
    const noteShortfall = async (trees: Trees): Promise<T> => {
      const result = await work(trees);
      shortfallBytes = trees.shortfallBytes ?? shortfallBytes;
      return result;
    };
    return queue.run(() => withTrees(shadow, noteShortfall, contents));
  }

  async function patch(
    spans: readonly Span[],
    maxBytes = Number.POSITIVE_INFINITY,
    leftOut?: ReadonlySet<string>,
  ): Promise<string> {
    const all = await run((trees) => editsOf(trees, spans));
    const edits = all.filter(({ path }) => !leftOut?.has(path));
    try {
      return await patchOf(shadow, (work) => run(({ objects }) => work(objects)), edits, maxBytes);
    } catch (cause) {
      throw explain(shadow, cause);
    }
  }

  return {
    async capture(request = {}) {
      if (request.delayMs) await setTimeout(request.delayMs);
      return run((trees) => captureLike(trees, request));
    },
    captureSpan: (base, ownership, after) =>
      run(async (trees) => spanOf(trees, base, after ?? (await captureLike(trees, { like: base })), ownership)),
    resolve: (footprint) => resolveTargets(shadow, footprint),
    uncommittedIn: ({ targets }) => uncommittedIn(shadow, targets),
    holds: (id, endangered) => peekAtTrees(shadow, (trees) => holds(trees, id, endangered)),
    save: (base, endangered, targets) => run((trees) => save(trees, base, endangered, targets)),
    lostWithout: (endangered, rewinds) => lostWithoutSnapshots(shadow, endangered, rewinds),
    changes: (spans) => run(async (trees) => netChanges(await editsOf(trees, spans))),
    gitChanges: (spans) => run((trees) => gitChangesOf(trees, spans)),
    patch,
    texts: (spans, isWanted) => run((trees) => textEdits(trees, spans, isWanted)),
    read: (id, path) => run(async (trees) => textOf(trees, await trees.find(await trees.open(id), path))),
    uncovered: (id) => run(async (trees) => trees.uncovered(await trees.open(id))),
    plan: (spans, choices = {}) => run((trees) => plan(trees, spans, choices)),
    apply: (planned) => run((trees) => apply(trees, planned)),
    edits: (spans) => run((trees) => editsOf(trees, spans)),
    text: async (version, maxBytes) =>
      version.kind === "file" ? run((trees) => textOf(trees, version, maxBytes)) : "",
    paths: (id) => run(async (trees) => (await trees.diff(ABSENT, await trees.open(id))).map(({ path }) => path)),
    undoInCopy: (edits, copy) => run((trees) => undoInCopy(trees, edits, copy)),
    discard: async () => rmSync(shadow.dir, { recursive: true, force: true }),
    shortfallBytes: () => shortfallBytes,
    roomAfter: (keep) => run((trees) => roomAfter(trees, keep)),
    prune: (keep) => run((trees) => prune(trees, keep), "exclusive"),
  };
}

async function apply(trees: Trees, planned: RollbackPlan): ReturnType<Snapshots["apply"]> {
  const { current, steps, conflicts, copies, spans, choices } = planned;
  await trees.open(current);
  await verify(trees, steps);
  if (choices.keepIn) await keepCopies(trees, copies, choices.keepIn.folder);
  const arisen = await restore(trees, steps);
  const git = await rollBackGit(trees, choices.leavesGit ? [] : spans, gitChoicesOf(choices, planned), true);
  return {
    after: await captureLike(trees, { like: current }),
    conflicts: [...conflicts, ...arisen],
    git: git.outcomes,
  };
}

import { rmSync } from "node:fs";
import { type FileChange, netChanges, type Uncovered } from "../../core/edits.ts";
import type { Conflict } from "../../core/rollback.ts";
import { SerialQueue } from "../../core/serial-queue.ts";
import { capture } from "./capture.ts";
import { copyOut } from "./copy.ts";
import { notCovered } from "./coverage.ts";
import { patchOf } from "./patch.ts";
import { plan, type RollbackPlan, verify } from "./plan.ts";
import { type Keep, prune, roomAfter } from "./prune.ts";
import { restore } from "./restore.ts";
import { Shadow, type SnapshotOptions } from "./shadow.ts";
import { captureSpan, editsOf, type Span } from "./spans.ts";
import { type TextEdit, textEdits, textOf } from "./texts.ts";
import { explain, withTrees } from "./transaction.ts";
import type { SnapshotId, Trees } from "./trees.ts";

export type { Keep, RollbackPlan, SnapshotId, SnapshotOptions, Span, TextEdit };

/** Spans are given oldest first. Paths are relative to the workspace, except in `notCovered`. */
export interface Snapshots {
  /** An unchanged workspace gives the same id. A capture that `signal` calls off fails, and keeps nothing. */
  capture(signal?: AbortSignal): Promise<SnapshotId>;
  /**
   * Captures after an operation that began at `startedAtMs`. `before` is `base` plus the changes that certainly
   * precede the start: those are a human's. In doubt, a change belongs to the operation.
   */
  captureSpan(base: SnapshotId, startedAtMs: number): Promise<Span>;
  /** The net change of the spans, without what a human changed between them. */
  changes(spans: readonly Span[]): Promise<FileChange[]>;
  /** The same as a unified diff, or its first `maxBytes`. Other calls go on while git makes it. */
  patch(spans: readonly Span[], maxBytes?: number, leftOut?: ReadonlySet<string>): Promise<string>;
  /** The text of the small changed files that are wanted, before and after each edit, oldest first. */
  texts(spans: readonly Span[], isWanted: (path: string) => boolean): Promise<TextEdit[]>;
  /** The text of a small file. Empty if the snapshot holds no such file. */
  read(id: SnapshotId, path: string): Promise<string>;
  /** What the snapshot does not hold, besides every `.git` and `.belay`. */
  uncovered(id: SnapshotId): Promise<Uncovered[]>;
  /** Of these absolute paths or globs, the existing parts that the snapshot could not bring back. */
  notCovered(id: SnapshotId, paths: readonly string[]): Promise<string[]>;
  /** Captures the present and plans undoing the spans, or refuses if anything needed is not stored and sound. */
  plan(spans: readonly Span[]): Promise<RollbackPlan>;
  /**
   * Gives the plan's conflicts and any that arose since. After a kill, planning and applying again finishes the job.
   * To undo, roll back the span `{ before: plan.current, after }`.
   */
  apply(plan: RollbackPlan): Promise<{ after: SnapshotId; conflicts: Conflict[] }>;
  /** Writes a snapshot to a new folder outside the workspace. */
  copy(id: SnapshotId, folder: string): Promise<void>;
  /** How much more room the latest capture would have needed to store everything. */
  shortfallBytes(): number;
  /** How much room under the ceiling `prune` would make. */
  roomAfter(keep: Keep): Promise<number>;
  /** Forgets every other snapshot of the project, but for those of the last minute. Gives the bytes freed. */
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
    capture: (signal) => run((trees) => capture(trees, signal)),
    captureSpan: (base, startedAtMs) => run((trees) => captureSpan(trees, base, startedAtMs)),
    changes: (spans) => run(async (trees) => netChanges(await editsOf(trees, spans))),
    patch,
    texts: (spans, isWanted) => run((trees) => textEdits(trees, spans, isWanted)),
    read: (id, path) => run(async (trees) => textOf(trees, await trees.find(await trees.open(id), path))),
    uncovered: (id) => run(async (trees) => trees.uncovered(await trees.open(id))),
    notCovered: (id, paths) => run((trees) => notCovered(trees, id, paths)),
    plan: (spans) => run((trees) => plan(trees, spans)),
    apply: ({ current, steps, conflicts }) =>
      run(async (trees) => {
        await trees.open(current);
        await verify(trees, steps);
        const arisen = await restore(trees, steps);
        return { after: await capture(trees), conflicts: [...conflicts, ...arisen] };
      }),
    copy: (id, folder) => run(async (trees) => copyOut(trees, await trees.open(id), folder)),
    discard: async () => rmSync(shadow.dir, { recursive: true, force: true }),
    shortfallBytes: () => shortfallBytes,
    roomAfter: (keep) => run((trees) => roomAfter(trees, keep)),
    prune: (keep) => run((trees) => prune(trees, keep), "exclusive"),
  };
}

import type { FileChange, Uncovered } from "../../core/edits.ts";
import { type ChangeSummary, summariseChanges } from "../../core/test-files.ts";
import { spansOf } from "../../core/timeline.ts";
import type { Runtime } from "../runtime.ts";
import { loadTimeline, noSnapshots, type Subject, snapshotsOf } from "./timeline.ts";

export interface Diff {
  id: string;
  changes: FileChange[];
  uncovered: Uncovered[];
  patch: string;
}

/** What a job has changed and not had rolled back, without what a person changed meanwhile. It may still be running. */
export async function diffOf(rt: Runtime, subject: Subject, maxPatchBytes?: number): Promise<Diff> {
  const snapshots = await snapshotsOf(rt, subject);
  const timeline = await loadTimeline(rt, subject, snapshots, false);
  const spans = spansOf(timeline[0]?.kind.type === "mark" ? timeline.slice(0, 1) : timeline);
  const last = spans.at(-1);
  if (!last) throw noSnapshots(subject);
  return {
    id: subject.id,
    changes: await snapshots.changes(spans),
    uncovered: await snapshots.uncovered(last.after),
    patch: await snapshots.patch(spans, maxPatchBytes),
  };
}

/** For a job in which nothing runs. Null without snapshots. */
export async function changesOf(rt: Runtime, subject: Subject, aliveUntilMs?: number): Promise<ChangeSummary | null> {
  const snapshots = await snapshotsOf(rt, subject);
  const spans = spansOf(await loadTimeline(rt, subject, snapshots, true, aliveUntilMs));
  return spans.length > 0 ? summariseChanges(await snapshots.changes(spans)) : null;
}

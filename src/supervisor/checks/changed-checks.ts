// Finds out from the snapshots which files of the checks a job has changed.
import { join } from "node:path";
import type { Edit } from "../../core/edits.ts";
import { type CheckFile, findCheckFiles } from "../../core/originals/check-files.ts";
import { editsSinceStart, fileChangesOf } from "../../core/originals/edits.ts";
import { spansOf } from "../../core/timeline.ts";
import { entriesOf } from "../../host/files.ts";
import { readSmallFile } from "../../host/read-small-file.ts";
import type { SnapshotId } from "../../host/snapshots/index.ts";
import { listAttempts } from "../../store/attempts.ts";
import { listOperations } from "../../store/operations.ts";
import type { AttemptContext } from "../guard/context.ts";

/** A larger file is put back like any other, but its lines are not read. */
const MAX_TEXT_BYTES = 2 * 2 ** 20;

export interface ChangedChecks {
  /** The snapshot that holds the originals. */
  start: SnapshotId;
  /** All that differs from the start. */
  edits: Edit[];
  /** Empty if the job has altered no check. */
  files: CheckFile[];
}

/** Null without snapshots. */
export async function findChangedChecks(context: AttemptContext): Promise<ChangedChecks | null> {
  const { rt, job, tracker } = context;
  const [attempts, timeline] = await rt.store.read((tx) =>
    Promise.all([listAttempts(tx, job), listOperations(tx, job)]),
  );
  // Once a job was done, or a person has accepted its checks, those are the originals.
  const sinceMs = attempts.findLast(({ why }) => why.cause === "follow_up" || why.acceptsChecks)?.startedAtMs ?? 0;
  const operations = timeline.filter(({ startedAtMs }) => startedAtMs >= sinceMs);
  const start = operations[0]?.before;
  if (start === undefined) return null;

  return tracker.useFresh(async (snapshots, now) => {
    const own = await snapshots.edits(spansOf(operations));
    // What a check itself rewrote is not the job's, but must go back too: `jest -u` would otherwise get its way.
    const edits = editsSinceStart(await snapshots.edits([{ before: start, after: now }]), own);
    const earlier = new Map(edits.map(({ path, before }) => [path, before]));
    const after = async (path: string): Promise<string> =>
      readSmallFile(join(job.workspace, path), MAX_TEXT_BYTES) ?? "";
    const before = (path: string): Promise<string> => {
      const version = earlier.get(path);
      return version ? snapshots.text(version, MAX_TEXT_BYTES) : after(path);
    };
    const namesIn = (folder: string): string[] => entriesOf(join(job.workspace, folder)).map(({ name }) => name);
    const commands = job.policy.checks.map(({ command }) => command.replaceAll(`${job.workspace}/`, "./"));
    const files = await findCheckFiles(commands, { changed: fileChangesOf(edits), before, after, namesIn });
    const ownPaths = new Set(own.map(({ path }) => path));
    const isAltered = files.some(({ path, altersChecks }) => altersChecks && ownPaths.has(path));
    return { start, edits, files: isAltered ? files : [] };
  });
}

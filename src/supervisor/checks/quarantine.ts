import { existsSync, renameSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { FileChange } from "../../core/edits.ts";
import { below } from "../../core/paths.ts";
import { makePrivateFolder } from "../../host/files.ts";
import type { AttemptContext } from "../guard/context.ts";

/**
 * Moves aside any settings file or folder that the job created, because it would govern the next job. The sandbox cannot prevent
 * that, as it protects only files that exist. `absent` are the protected paths that were missing when the attempt
 * began.
 */
export function quarantine(
  { job, writer }: AttemptContext,
  absent: readonly string[],
  changes: readonly FileChange[],
): void {
  const added = changes.flatMap(({ path, change }) => (change === "added" ? [join(job.workspace, path)] : []));
  // A folder of settings is moved as a whole. Belay makes its own folder during the attempt.
  const isJobs = (path: string): boolean =>
    basename(path) !== ".belay" &&
    below(path, job.policy.jobsDir) === null &&
    added.some((file) => below(path, file) !== null);
  for (const file of new Set(absent.filter((each) => existsSync(each) && isJobs(each)))) {
    const name = relative(job.workspace, file);
    const aside = join(job.policy.jobsDir, job.id, "rejected", name);
    makePrivateFolder(dirname(aside));
    renameSync(file, aside);
    writer.notice(`The job created ${name}, which only a person may do. It was moved to ${aside}.`);
  }
}

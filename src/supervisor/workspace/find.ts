import { hasCode } from "../../core/errors.ts";
import type { SnapshotSettings } from "../../core/policy.ts";
import { listSavedSnapshots } from "../../store/operations.ts";
import { requireJob, resolveJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { type SnapshotOwner, snapshotOwnerOf } from "./timeline.ts";

/**
 * Finds a job or a saved snapshot; `last` is whichever is newer. `settings` is for a snapshot, as a job has its own.
 */
export async function resolveSnapshotOwner(
  rt: Runtime,
  project: string,
  name: string,
  settings: () => SnapshotSettings,
): Promise<SnapshotOwner> {
  const marks = await rt.store.read((tx) => listSavedSnapshots(tx, project));
  const mark = marks.find(({ id }) => name === "last" || (name !== "" && id.startsWith(name.toLowerCase())));
  try {
    const key = await resolveJob(rt, project, name);
    const job = await rt.store.read((tx) => requireJob(tx, key));
    if (!mark || name !== "last" || job.updatedAtMs > mark.atMs) return snapshotOwnerOf(job);
  } catch (error) {
    if (!mark || !hasCode(error, "bad_usage")) throw error;
  }
  return { project, id: mark.id, host: mark.host, workspace: mark.workspace, settings: settings() };
}

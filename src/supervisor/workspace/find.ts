import { hasCode } from "../../core/errors.ts";
import type { SnapshotSettings } from "../../core/policy.ts";
import { listSavedSnapshots } from "../../store/operations.ts";
import { requireJob, resolveJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { type SnapshotOwner, snapshotOwnerOf } from "./timeline.ts";

/**
 * Finds a job or a saved snapshot; `last` is whichever is newer. `config` is for a snapshot, as a job has its own.
 */
export async function resolveSnapshotOwner(
  rt: Runtime,
  project: string,
  name: string,
  config: () => { snapshots: SnapshotSettings; jobsDir: string },
): Promise<SnapshotOwner> {
  const savedSnapshots = await rt.store.read((tx) => listSavedSnapshots(tx, project));
  const saved = savedSnapshots.find(({ id }) => name === "last" || (name !== "" && id.startsWith(name.toLowerCase())));
  try {
    const key = await resolveJob(rt, project, name);
    const job = await rt.store.read((tx) => requireJob(tx, key));
    if (!saved || name !== "last" || job.updatedAtMs > saved.atMs) return snapshotOwnerOf(job);
  } catch (error) {
    if (!saved || !hasCode(error, "bad_usage")) throw error;
  }
  const { snapshots: settings, jobsDir } = config();
  return { project, id: saved.id, host: saved.host, workspace: saved.workspace, settings, jobsDir };
}

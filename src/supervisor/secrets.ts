// Gives a runtime that knows the secrets of one job or one project. All that is recorded through it is redacted with them.
import { join } from "node:path";
import { hasSecretValues } from "../core/audit/secret-files.ts";
import { isSnapshotFault } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { secretsOfLane } from "../core/lane-env.ts";
import { type Receiver, secretsOfReceivers } from "../core/notify/receivers.ts";
import { below } from "../core/paths.ts";
import { EnvFiles } from "../host/env-files.ts";
import { listOperations } from "../store/operations.ts";
import type { Runtime } from "./runtime.ts";

type JobFolders = Pick<Job, "workspace" | "worktree" | "policy">;

export async function withJobSecrets(rt: Runtime, job: JobFolders): Promise<Runtime> {
  const { lane, route, peer, review, notify } = job.policy;
  const lanes = [lane, ...route, peer ?? [], review?.lane ?? []].flat();
  const values = [...lanes.flatMap((each) => secretsOfLane(each, rt.env)), ...secretsOfReceivers(notify, rt.env)];
  const folders = job.worktree ? [job.workspace, job.worktree.source] : [job.workspace];
  return knowing(rt, values, folders);
}

/** For what happens outside any job, such as an effect or a script's error. */
export function withProjectSecrets(rt: Runtime, root: string, receivers: readonly Receiver[] = []): Promise<Runtime> {
  return knowing(rt, secretsOfReceivers(receivers, rt.env), [root]);
}

async function knowing(rt: Runtime, values: readonly string[], folders: readonly string[]): Promise<Runtime> {
  const secrets = rt.secrets.including(values);
  const envFiles = new EnvFiles(folders, secrets);
  await envFiles.search(rt.env);
  return { ...rt, secrets, envFiles };
}

/**
 * A job may have replaced or removed a value before this process saw it, as in an earlier attempt. Its agent can still
 * repeat that value, so it is read from the job's first snapshot.
 */
export async function recallReplacedSecrets(rt: Runtime, job: Job): Promise<void> {
  const { envFiles } = rt;
  const touched = (envFiles?.changedSince(job.createdAtMs) ?? []).flatMap((file) => below(job.workspace, file) ?? []);
  const changed = (job.changes?.files ?? []).map(({ path }) => path).filter(hasSecretValues);
  const paths = new Set([...touched, ...changed]);
  if (!envFiles || paths.size === 0 || job.host !== rt.host) return;
  const [first] = await rt.store.read((tx) => listOperations(tx, job));
  if (!first) return;
  try {
    const snapshots = await rt.snapshots({ ...job, settings: job.policy.snapshots });
    for (const path of paths) envFiles.learnFrom(join(job.workspace, path), await snapshots.read(first.before, path));
  } catch (error) {
    // A job goes on without its snapshots, and whoever takes the next one reports the fault.
    if (!isSnapshotFault(error)) throw error;
  }
}

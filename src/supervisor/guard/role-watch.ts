import { join, resolve } from "node:path";
import type { FileChange } from "../../core/edits.ts";
import { matchesGlob } from "../../core/glob.ts";
import { below } from "../../core/paths.ts";
import { isReadOnly } from "../../core/roles.ts";
import { listOf } from "../../core/text.ts";
import { jobsActiveSince } from "../../store/jobs.ts";
import type { Attribution } from "../workspace/tracker.ts";
import type { AttemptStart } from "./context.ts";

/**
 * Checks snapshots for writes that the role forbids, where judging calls is not enough: for a read-only role, and for a
 * plain program with a limited role. A forbidden change during the agent's call fails the job, unless somebody else may
 * have made it. The returned function says whether the changes count as the job's.
 */
export function roleWatch({ rt, job, mode, writer, unsandboxed }: AttemptStart): Attribution | null {
  const { role, seesCalls } = mode;
  const { write, artifacts = [] } = role;
  if (write === null || (seesCalls && !isReadOnly(role))) return null;
  // The sandbox stops a read-only role from writing, except in the folders of its artifacts. Only judging calls
  // protects those.
  const cannotWrite = !unsandboxed && (seesCalls || !role.artifacts);
  // A tmux session's folder is shared with people and agents that Belay may not see.
  const blameless = cannotWrite || mode.kind === "tmux";
  const isForbidden = ({ path }: FileChange): boolean =>
    !write.some((glob) => path.endsWith("/") || matchesGlob(glob, path)) &&
    !artifacts.some(
      (each) => below(each, join(job.workspace, path)) !== null || below(resolve(job.workspace, path), each) !== null,
    );
  return async (changes, startedAtMs) => {
    const forbidden = changes.filter(isForbidden).map(({ path }) => path);
    if (forbidden.length === 0) return true;
    if (blameless && isReadOnly(role)) return false;
    const active = await rt.store.read((tx) => jobsActiveSince(tx, job.project, startedAtMs));
    if (
      active.some((other) => other.id !== job.id && other.workspace === job.workspace && !isReadOnly(other.policy.role))
    )
      return !isReadOnly(role);
    const reason = `The ${role.name} role may not change ${listOf(forbidden, 5)}, but that happened while the agent's own command ran. \`belay rollback ${job.id}\` undoes it.`;
    writer.close({ type: "failed", reason, failures: [] });
    return true;
  };
}

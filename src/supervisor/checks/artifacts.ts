import type { Stats } from "node:fs";
import { lstatSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { BelayError, messageOf } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import type { Job } from "../../core/job.ts";
import type { Policy } from "../../core/policy.ts";
import { judge } from "../../core/risk/judge.ts";
import { below, realPlace } from "../../core/risk/place.ts";
import { realPath } from "../../host/real-path.ts";
import { WorktreeFolder } from "../../host/worktrees.ts";
import { listAttempts } from "../../store/attempts.ts";
import { placeOf } from "../guard/place.ts";
import type { Live } from "../jobs/live.ts";
import type { Runtime } from "../runtime.ts";

const MAX_FILES = 10_000;

/** Gives the policy with its artifacts at their real paths and writable, or throws if one may not be. */
export function grantArtifacts(
  rt: Runtime,
  { policy, workspace, worktree }: Pick<Job, "policy" | "workspace" | "worktree">,
  parent: Job | undefined,
): Policy {
  if (policy.evidence.artifacts.length === 0) return policy;
  const place = realPlace(placeOf(workspace, policy, rt.env));
  const artifacts = policy.evidence.artifacts.map((given) => {
    const path = realPath(
      resolve(
        policy.lane.cwd ?? workspace,
        given.replace(/^~(?=\/)/, () => place.home),
      ),
    );
    if (given.includes("*"))
      throw new BelayError(
        "bad_usage",
        `An artifact is one path, so ${given} cannot have a wildcard. Name its folder, with a final /.`,
      );
    const touches = (own: string): boolean =>
      below(own.toLowerCase(), path.toLowerCase()) !== null || below(path, own) !== null;
    if (place.protectedPaths.some(touches))
      throw new BelayError(
        "refused",
        `The artifact ${path} is or holds Belay's configuration, state or hooks. Name another.`,
      );
    if (parent && !mayWrite(rt, parent, worktree ? below(workspace, path) : null, path))
      throw new BelayError(
        "refused",
        `The artifact ${path} is not this job's to write, so it cannot be its child's. Name another.`,
      );
    return given.endsWith("/") ? `${path}/` : path;
  });
  const role = { ...policy.role, artifacts: artifacts.map((path) => path.replace(/\/$/, "")) };
  return { ...policy, role, evidence: { ...policy.evidence, artifacts } };
}

/** A path in a child's worktree stands for the same one in its parent's workspace. */
function mayWrite(rt: Runtime, { policy, workspace }: Job, inWorktree: string | null, path: string): boolean {
  const call: Call = {
    tool: "write",
    kind: "write",
    paths: [inWorktree === null ? path : join(workspace, inWorktree)],
  };
  const context = {
    role: { ...policy.role, tools: null },
    rules: policy.rules,
    place: placeOf(workspace, policy, rt.env),
  };
  return judge(call, context).verdict === "allow";
}

export function makeArtifactFolders({ job, role }: Live): void {
  for (const path of role.artifacts ? job.policy.evidence.artifacts : [])
    makeFolder(path.endsWith("/") ? path : dirname(path));
}

/** Step by step, since Node's own recursion never ends in a folder such as /proc. */
function makeFolder(folder: string): void {
  if (statOf(folder)?.isDirectory()) return;
  makeFolder(dirname(folder));
  try {
    mkdirSync(folder);
  } catch (cause) {
    if (!statOf(folder)?.isDirectory())
      throw new BelayError(
        "not_writable",
        `Cannot make ${folder} for an artifact (${messageOf(cause)}). Check the path.`,
        { cause },
      );
  }
}

/** Null if it is there, has content, and was written while this job's agent ran. A folder needs one such file. */
export async function artifactProblem({ rt, job, place }: Live, path: string): Promise<string | null> {
  const stats = statOf(path);
  if (!stats) return "does not exist";
  const real = realPath(path);
  if (realPlace(place).protectedPaths.some((own) => below(own, real) !== null)) return "is one of Belay's own files";
  const files = (stats.isDirectory() ? filesIn(real) : [stats]).filter((each) => each.isFile() && each.size > 0);
  if (files.length === 0) return "is empty";
  const attempts = await rt.store.read((tx) => listAttempts(tx, job));
  const readyMs = job.worktree ? await new WorktreeFolder(job.worktree, rt.env).preparedAtMs() : 0;
  // Unlike the time of modification, this one cannot be set, and moves when a file is renamed into place.
  const isOwn = ({ ctimeMs }: Stats): boolean =>
    ctimeMs > readyMs &&
    attempts.some(
      ({ startedAtMs, end }) => startedAtMs <= ctimeMs && ctimeMs <= (end?.answeredAtMs ?? end?.atMs ?? Infinity),
    );
  return files.some(isOwn) ? null : "was not written by this job";
}

function filesIn(folder: string): Stats[] {
  const found: Stats[] = [];
  const folders = [folder];
  for (const each of folders) {
    for (const entry of found.length + folders.length < MAX_FILES ? readdirSync(each, { withFileTypes: true }) : []) {
      if (entry.name === ".git" || entry.name === ".belay") continue;
      if (entry.isDirectory()) folders.push(join(each, entry.name));
      else found.push(lstatSync(join(each, entry.name)));
    }
  }
  return found;
}

/** An agent may name anything, such as a path that is too long or leads through a file. */
function statOf(path: string): Stats | null {
  try {
    return statSync(path);
  } catch {
    return null;
  }
}

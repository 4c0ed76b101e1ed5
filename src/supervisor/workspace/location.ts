import { statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { BelayError } from "../../core/errors.ts";
import type { Job, JobKey } from "../../core/job.ts";
import { below } from "../../core/paths.ts";
import type { Policy } from "../../core/policy.ts";
import { isReadOnly } from "../../core/roles.ts";
import { atRef, type Checkout, inspectCheckout } from "../../host/checkout.ts";
import { gitIn } from "../../host/git.ts";
import { homeOf } from "../../host/home.ts";
import { realPath } from "../../host/real-path.ts";
import type { Runtime } from "../runtime.ts";
import { confinementOf } from "./job-repository.ts";

/** Where a job will run. */
interface JobLocation extends Pick<Job, "workspace" | "worktree" | "session" | "policy"> {
  notes: string[];
}

interface LocationRequest {
  request: { worktree?: boolean | undefined; session?: string | undefined; base?: string | undefined };
  policy: Policy;
  parent: Job | undefined;
  after: readonly Job[];
  /** The command that submits it will run it. */
  isInForeground: boolean;
}

export async function chooseLocation(rt: Runtime, key: JobKey, locationRequest: LocationRequest): Promise<JobLocation> {
  const { request, policy, parent } = locationRequest;
  const after = locationRequest.after.filter(({ worktree }) => worktree);
  if (request.base !== undefined && after.length > 0)
    throw new BelayError("bad_usage", "A job starts from the branch of the job that it follows. Leave out --base.");
  const { lane } = policy;
  const home = lane.workspace === null ? (parent?.workspace ?? policy.source.root) : realPath(lane.workspace);
  // In a fleet only the host that runs the job needs the folder.
  const mayBeElsewhere = rt.store.fleet && !locationRequest.isInForeground && !parent && request.session === undefined;
  if (!mayBeElsewhere && !statSync(home, { throwIfNoEntry: false })?.isDirectory())
    throw new BelayError(
      "bad_config",
      `Lane ${lane.name} works in ${home}, which is no folder. Correct its \`workspace\`.`,
    );
  if (request.session === undefined && lane.foreground !== null)
    throw new BelayError(
      "bad_usage",
      `Lane ${lane.name} is an agent in tmux. Name its session: --agent-session tmux:NAME.`,
    );

  const found =
    request.session === undefined
      ? null
      : await (await import("./tmux-target.ts")).targetOf(rt, key, request.session, { ...locationRequest, home });
  const location = {
    workspace: found?.workspace ?? home,
    session: found?.session ?? null,
    worktree: null,
    policy,
    notes: [],
  };
  const writes = !isReadOnly(policy.role);
  // An agent that is already running in tmux, and only reads, can look at the branch without a worktree.
  const wanted = request.worktree || request.base !== undefined || (after.length > 0 && (writes || !found?.workspace));
  if (found?.workspace && wanted)
    throw new BelayError(
      "refused",
      `The agent in tmux session ${request.session} cannot move to a worktree. Name a session that does not exist yet.`,
    );
  const checkout =
    wanted || (parent && writes && !found?.workspace) ? await inspect(rt, home, parent, request.base) : null;
  if (checkout) return inWorktree(rt, key, location, checkout, after);
  if (wanted)
    throw new BelayError(
      "bad_usage",
      `A worktree needs a git repository with a commit, and ${home} is in none. Commit first, or leave out --worktree.`,
    );
  if (parent && writes && below(parent.workspace, location.workspace) === null)
    throw new BelayError(
      "refused",
      `A child may not write in ${location.workspace}, outside its parent's workspace. Give it a role that only reads.`,
    );
  return location;
}

/** A parent works in the folder, and may have set up a filter that `git status` would run. */
async function inspect(
  rt: Runtime,
  folder: string,
  parent: Job | undefined,
  base: string | undefined,
): Promise<Checkout | null> {
  const { env, sandbox } = parent ? await confinementOf(rt, parent) : { env: rt.env, sandbox: [] };
  const checkout = await inspectCheckout(folder, env, sandbox);
  return checkout && base !== undefined ? atRef(checkout, gitIn(folder, env, { sandbox }), base) : checkout;
}

function inWorktree(
  rt: Runtime,
  { id }: JobKey,
  location: JobLocation,
  checkout: Checkout,
  after: readonly Job[],
): JobLocation {
  const { policy, workspace: source } = location;
  const path = worktreePath(rt, policy, id);
  const workspace = resolve(path, checkout.prefix);
  const stranger = after.find(({ host, worktree }) => host === rt.host && worktree?.gitFolder !== checkout.gitFolder);
  if (stranger)
    throw new BelayError(
      "bad_usage",
      `Job ${stranger.id} worked in another repository, so this job cannot start from its branch.`,
    );
  const cwd = policy.lane.cwd && join(workspace, below(source, policy.lane.cwd) ?? "");
  const lane = { ...policy.lane, cwd };
  const lacks = `The worktree starts from the last commit, without the uncommitted changes in ${source}.`;
  return {
    ...location,
    workspace,
    worktree: {
      gitFolder: checkout.gitFolder,
      source,
      path,
      branch: `belay/${id}`,
      follows: after[0]?.worktree?.branch ?? null,
      base: checkout.head,
      commit: null,
      // A child's checkout is its lead's, whose branch is no place for a person to land it.
      into: checkout.branch?.startsWith("belay/") ? undefined : checkout.branch,
      removed: false,
    },
    policy: { ...policy, lane, route: [lane, ...policy.route.slice(1)] },
    notes: checkout.isDirty && after.length === 0 ? [lacks] : [],
  };
}

/**
 * Worktrees are kept outside Belay's home, which no job may read, and outside the project, whose tools would scan them.
 */
export function worktreePath(
  rt: Runtime,
  { worktree, source }: Pick<Policy, "worktree" | "source">,
  id: string,
): string {
  return join(realPath(worktree.folder ?? `${homeOf(rt.env)}-worktrees`), `${basename(source.root)}-${id}`);
}

/** Beside the worktrees for the same reasons, and since hard links to a workspace's files are likely to work there. */
export function checkCopyPath(rt: Runtime, { policy, id }: Job): string {
  return `${worktreePath(rt, policy, id)}-checks`;
}

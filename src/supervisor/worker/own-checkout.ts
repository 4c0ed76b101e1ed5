import { existsSync } from "node:fs";
import { agentOf } from "../../agents/index.ts";
import type { Config } from "../../config/load.ts";
import { messageOf } from "../../core/errors.ts";
import { movedTo, rebased, type WorkerInfo } from "../../core/fleet.ts";
import type { Job } from "../../core/job.ts";
import { laneVariables, withoutHidden } from "../../core/lane-env.ts";
import type { Env } from "../../core/machine.ts";
import type { Lane } from "../../core/policy.ts";
import { gitFolderWith } from "../../host/checkout.ts";
import { findProgram } from "../../host/processes/find.ts";
import { realPath } from "../../host/real-path.ts";
import type { Runtime } from "../runtime.ts";
import { worktreePath } from "../workspace/location.ts";

/** The lane of programs that are given after `--`. */
const AD_HOC = "command";

/**
 * How long git's answer about a commit is cached, so that many queued jobs which need the commit start only one
 * process.
 */
const KNOWN_MS = 5000;

/** What this host's own copy of the project can run. */
export class OwnCheckout {
  readonly #rt: Runtime;
  readonly #root: string;
  #looked = { atMs: Number.NEGATIVE_INFINITY, gitFolders: new Map<string, Promise<string | null>>() };

  constructor(rt: Runtime, root: string) {
    this.#rt = rt;
    this.#root = root;
  }

  /** A worker offers those lanes of its settings whose folder and program it can find. */
  info(config: Config | null): WorkerInfo {
    const { host, env } = this.#rt;
    const lanes = [...(config?.lanes.values() ?? [])].map(({ lane }) => lane);
    const usable = lanes.filter((lane) => whyNotHere(lane, env, lane.workspace ?? this.#root) === null);
    return { host, lanes: [...usable.map(({ name }) => name), AD_HOC] };
  }

  /**
   * Returns another host's job with its paths moved to this host, or else text that says what this host lacks for it.
   */
  async move(job: Job, config: Config | null): Promise<Job | string> {
    const rt = this.#rt;
    const moved = inOwnWorkspace(movedTo(job, rt.host, this.#root), config);
    const { worktree, policy } = moved;
    const folder = worktree?.source ?? policy.lane.cwd ?? moved.workspace;
    const lacks = policy.lane.name === AD_HOC || !existsSync(folder) ? whyNotHere(policy.lane, rt.env, folder) : null;
    if (lacks || !worktree) return lacks ?? moved;
    // A job that follows another starts from that job's branch, which is on this host, so its own base commit is not
    // needed.
    let gitFolder: string | null;
    try {
      gitFolder = await this.#gitFolderWith(folder, worktree.follows ? "HEAD" : worktree.base);
    } catch (error) {
      return messageOf(error);
    }
    if (!gitFolder) return `${folder} lacks commit ${worktree.base.slice(0, 12)}: push it, and fetch it here`;
    const path = worktreePath(rt, policy, job.id);
    return {
      ...moved,
      ...rebased({ workspace: moved.workspace, policy }, worktree.path, path),
      worktree: { ...worktree, gitFolder, path },
    };
  }

  async #gitFolderWith(folder: string, commit: string): Promise<string | null> {
    const { clock, env } = this.#rt;
    if (Math.abs(clock.nowMs() - this.#looked.atMs) > KNOWN_MS)
      this.#looked = { atMs: clock.nowMs(), gitFolders: new Map() };
    const { gitFolders } = this.#looked;
    const key = `${commit} ${folder}`;
    if (!gitFolders.has(key)) gitFolders.set(key, gitFolderWith(folder, commit, env));
    return gitFolders.get(key) ?? null;
  }
}

/** A lane's workspace may be outside the project, as `../data` or `~/data` are. */
function inOwnWorkspace(job: Job, config: Config | null): Job {
  const { workspace, policy, worktree } = job;
  const own = policy.lane.workspace && config?.lanes.get(policy.lane.name)?.lane.workspace;
  return own
    ? { ...job, ...rebased({ workspace, policy, worktree }, worktree?.source ?? workspace, realPath(own)) }
    : job;
}

function whyNotHere(lane: Lane, env: Env, folder: string): string | null {
  if (!existsSync(folder)) return `there is no folder ${folder}`;
  const program = lane.command?.[0] ?? agentOf(lane).program;
  return !program || findProgram(program, { ...withoutHidden(env, lane), ...laneVariables(lane, env) }, folder)
    ? null
    : `\`${program}\` was not found`;
}

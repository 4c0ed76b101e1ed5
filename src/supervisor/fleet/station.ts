import { existsSync } from "node:fs";
import { agentOf } from "../../agents/index.ts";
import type { Config } from "../../config/load.ts";
import type { Project } from "../../config/project.ts";
import type { Crew, Post } from "../../core/fleet.ts";
import { movedTo, rebased } from "../../core/fleet.ts";
import type { Job } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import type { Lane } from "../../core/policy.ts";
import { findProgram } from "../../host/processes/find.ts";
import { gitFolderWith } from "../../host/worktrees.ts";
import type { Tx } from "../../store/tables.ts";
import { CurrentConfig } from "../current-config.ts";
import { laneEnv } from "../jobs/launch.ts";
import { worktreePath } from "../queue/site.ts";
import type { Runtime } from "../runtime.ts";
import { liveWorkers, readBoundHost } from "./workers.ts";

const REFRESH_MS = 1000;
/** The lane of programs that are given after `--`. */
const AD_HOC = "command";

/** One worker's place in a fleet: what it can run, who else is there, and how a job would lie on this host. */
export class Station {
  readonly #rt: Runtime;
  readonly #project: Project;
  readonly #settings: CurrentConfig;
  #listening: { lanes: string; stop: AbortController; ended: Promise<unknown> } | null = null;
  #refreshedMs = Number.NEGATIVE_INFINITY;
  crew: Crew;

  constructor(rt: Runtime, project: Project, trouble: (text: string) => void) {
    this.#rt = rt;
    this.#project = project;
    this.#settings = new CurrentConfig(project.root, (problem) => trouble(`The lanes were not read. ${problem}`));
    this.crew = { own: postOf(rt, project, this.#settings.get()), all: [] };
  }

  /** Follows changes of the settings, of the programs that are installed, and of the fleet. */
  async refresh(onWake: () => void): Promise<void> {
    const rt = this.#rt;
    if (Math.abs(rt.clock.nowMs() - this.#refreshedMs) < REFRESH_MS) return;
    this.#refreshedMs = rt.clock.nowMs();
    const own = postOf(rt, this.#project, this.#settings.get());
    const workers = await rt.store.read((tx) => liveWorkers(rt, tx, this.#project.name));
    this.crew = { own, all: workers.flatMap(({ post }) => post ?? []) };
    const lanes = JSON.stringify(own.lanes);
    if (lanes === this.#listening?.lanes) return;
    const stop = new AbortController();
    const ended = this.close().then(() => rt.store.fleet?.listen(this.#project.name, own.lanes, onWake, stop.signal));
    this.#listening = { lanes, stop, ended };
  }

  async close(): Promise<void> {
    this.#listening?.stop.abort();
    await this.#listening?.ended;
  }

  /** The job as it would be here. Null if it is not this host's to take. */
  async localise(tx: Tx, job: Job): Promise<Job | null> {
    const { host, env } = this.#rt;
    const bound = job.host === host && !job.after ? host : await readBoundHost(this.#rt, tx, job, this.crew.all);
    if ((bound ?? host) !== host) return null;
    if (job.host === host) return job;
    const moved = await withOwnWorktree(this.#rt, movedTo(job, host, this.#project.root));
    if (!moved) return null;
    const { lane } = moved.policy;
    const folder = moved.worktree?.source ?? lane.cwd ?? moved.workspace;
    return existsSync(folder) && (lane.name !== AD_HOC || isInstalled(lane, env, folder)) ? moved : null;
  }
}

/** A worker has the lanes of its settings whose programs it can find. */
function postOf({ host, env }: Runtime, { root }: Project, config: Config | null): Post {
  const lanes = [...(config?.lanes.values() ?? [])]
    .map(({ lane }) => lane)
    .filter((lane) => isInstalled(lane, env, root));
  return { host, lanes: [...lanes.map(({ name }) => name), AD_HOC] };
}

function isInstalled(lane: Lane, env: Env, root: string): boolean {
  const program = lane.command?.[0] ?? agentOf(lane).program;
  return !program || findProgram(program, laneEnv(env, lane), lane.workspace ?? root) !== undefined;
}

/** Null if this host's clone lacks the commit that the job starts from. */
async function withOwnWorktree(rt: Runtime, job: Job): Promise<Job | null> {
  const { worktree, policy } = job;
  if (!worktree) return job;
  const gitFolder = await gitFolderWith(worktree.source, worktree.base, rt.env);
  if (!gitFolder) return null;
  const path = worktreePath(rt, policy, job.id);
  return {
    ...job,
    ...rebased({ workspace: job.workspace, policy }, worktree.path, path),
    worktree: { ...worktree, gitFolder, path },
  };
}

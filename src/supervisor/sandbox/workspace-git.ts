// Prepares the workspace's repository for the sandbox, and puts it right afterwards.

import { join } from "node:path";
import { shortDigest } from "../../core/digest.ts";
import { concernsRemotes } from "../../core/sandbox/git-settings.ts";
import { type Git, gitIn } from "../../host/git.ts";
import { realPath } from "../../host/real-path.ts";
import { Overlooked } from "../../host/sandbox/git-overlook.ts";
import { gitVariables, privateHooks, setSkipped, trackedAmong } from "../../host/sandbox/git-view.ts";
import { GitWatch } from "../../host/sandbox/git-watch.ts";
import { checkoutAround } from "../../host/worktrees/clone.ts";
import { type Setting, settingsIn } from "../../host/worktrees/settings.ts";
import type { Runtime } from "../runtime.ts";
import { confinementOf } from "../workspace/job-repository.ts";
import { finishWatch, gitJournal } from "../workspace/sandbox-files.ts";
import type { Placed } from "../workspace/sandbox-spec.ts";
import type { Sandbox } from "./sandbox.ts";

export interface WorkspaceGit {
  /** Digests of the settings for remotes, as they were before the first launch. */
  remotes: string[];
  /** Both return a sentence for each thing that they undid. */
  check(): Promise<string[]>;
  finish(): Promise<string[]>;
  /** Has git leave the files that the job may not change as they are, until the returned function is called. */
  passOverFrozen(): Promise<() => Promise<void>>;
}

export const NO_GIT: WorkspaceGit = {
  remotes: [],
  check: async () => [],
  finish: async () => [],
  passOverFrozen: async () => async () => {},
};

export function digestOfSetting([key, value]: Setting): string {
  return shortDigest(`${key}\n${value}`);
}

export async function prepareGit(
  rt: Runtime,
  job: Placed & { id: string },
  sandbox: Sandbox,
  { marker, isReadOnly }: { marker: string; isReadOnly: boolean },
): Promise<WorkspaceGit> {
  const workspace = realPath(job.workspace);
  const top = checkoutAround(workspace);
  // Listing settings runs no program, whoever wrote them.
  const settings = await settingsIn(gitIn(top ?? workspace, rt.env));
  const remotes = settings.filter(([key]) => concernsRemotes(key)).map(digestOfSetting);
  if (!sandbox.holdsFiles) return { ...NO_GIT, remotes };

  const isPersons = job.worktree === null && !isReadOnly;
  const hooks = top && isPersons ? await privateHooks(gitIn(top, rt.env), top, settings, sandbox.folder) : [];
  const denied = isReadOnly ? [] : sandbox.deniedPaths();
  const frozen = top && isPersons ? sandbox.frozenPaths().map((path) => realPath(path)) : [];
  const overlooked =
    top && isPersons
      ? new Overlooked(top, [...frozen, ...denied], settings, join(sandbox.folder, "git"), rt.env)
      : null;
  const variables = gitVariables(settings, sandbox.network !== null, overlooked ? [overlooked.include] : [], rt.env);
  sandbox.showGit(overlooked ? [...hooks, overlooked.mount] : hooks, variables);
  const confinedGit = async (folder: string): Promise<Git> => {
    const { env, sandbox: words } = await confinementOf(rt, job);
    return gitIn(folder, env, { sandbox: words });
  };
  const git = top && denied.length > 0 ? await confinedGit(top) : null;
  const skipped = top && git ? await trackedAmong(git, top, denied) : [];

  const asideFolder = join(job.policy.jobsDir, job.id, "rejected", "git");
  const baseline = { workspace, asideFolder, unwatched: hooks.map(({ path }) => path), skipped };
  const watch = isPersons ? await GitWatch.start(gitJournal(rt, marker), baseline, rt.env) : null;
  if (git) await setSkipped(git, skipped, true);
  async function passOverFrozen(): Promise<() => Promise<void>> {
    if (!top || !watch || !overlooked) return async () => {};
    const git = await confinedGit(top);
    const unmarked = await trackedAmong(git, top, frozen);
    watch.noteSkipped(unmarked);
    // If the index is locked, the command itself will say so.
    await setSkipped(git, unmarked, true).catch(() => {});
    const end = watch.skipped.length > 0 ? overlooked.makeSparse() : null;
    return async () => end?.();
  }
  if (watch) return { remotes, check: () => watch.check(), finish: () => finishWatch(rt, watch), passOverFrozen };
  async function finish(): Promise<string[]> {
    // The job may have removed its own repository.
    if (git) await setSkipped(git, skipped, false).catch(() => {});
    return [];
  }
  return { ...NO_GIT, remotes, finish };
}

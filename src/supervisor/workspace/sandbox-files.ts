// Removes what sandboxes leave in Belay's home.

import { join } from "node:path";
import { shortDigest } from "../../core/digest.ts";
import { hasEnded, type JobKey } from "../../core/job.ts";
import { entriesOf } from "../../host/files.ts";
import { gitIn } from "../../host/git.ts";
import { setSkipped } from "../../host/sandbox/git-view.ts";
import { GitWatch } from "../../host/sandbox/git-watch.ts";
import { removeCopy } from "../../host/workspace-copy.ts";
import { checkoutAround } from "../../host/worktrees/clone.ts";
import { findJob } from "../../store/jobs.ts";
import type { Runtime } from "../runtime.ts";
import { sandboxFolder } from "./sandbox-spec.ts";

export function cacheFolder(rt: Runtime, { project, id }: JobKey): string {
  return sandboxFolder(rt, "caches", shortDigest(project), id);
}

export function attemptFolder(rt: Runtime, marker: string): string {
  return sandboxFolder(rt, "attempts", marker);
}

export function gitJournal(rt: Runtime, marker: string): string {
  return sandboxFolder(rt, "git", `${marker}.json`);
}

/** A job's caches last for as long as it may go on: until it has ended and has no folder of its own. */
export async function collectCaches(rt: Runtime, project: string): Promise<void> {
  const folder = cacheFolder(rt, { project, id: "" });
  for (const { name: id } of entriesOf(folder)) {
    const job = await rt.store.read((tx) => findJob(tx, { project, id }));
    const isOver = !job || (hasEnded(job.status.state) && job.worktree?.removed !== false);
    // Another process may be removing it too, and the next look takes what is left.
    if (isOver) await removeCopy(join(folder, id)).catch(() => {});
  }
}

/** Puts git right after an attempt, and returns a sentence for each thing that it undid. Its processes must have ended. */
export async function finishWatch(rt: Runtime, watch: GitWatch): Promise<string[]> {
  const notices = await watch.finish();
  const top = checkoutAround(watch.workspace);
  if (top) await setSkipped(gitIn(top, rt.env), watch.skipped, false);
  return notices;
}

/** For an attempt whose supervisor has died. */
export async function recoverSandbox(rt: Runtime, marker: string): Promise<string[]> {
  const watch = GitWatch.resume(gitJournal(rt, marker), rt.env);
  const notices = watch ? await finishWatch(rt, watch) : [];
  await removeCopy(attemptFolder(rt, marker));
  return notices;
}

import { delimiter, dirname } from "node:path";
import type { Edit } from "../../core/edits.ts";
import { BelayError } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";
import { type RunnerOutput, readRunnerOutput } from "../../core/originals/runner-output.ts";
import type { Check } from "../../core/policy.ts";
import { makeIgnoredFolder } from "../../host/files.ts";
import { copyWorkspace, pythonPathsOf, removeCopy, writeInCopy } from "../../host/workspace-copy.ts";
import type { AttemptContext } from "../guard/context.ts";
import { checkCopyPath } from "../workspace/location.ts";
import { runShell } from "./run-shell.ts";

/** How a copy differs from the workspace. */
export interface Variant {
  undone: readonly Edit[];
  written?: readonly { path: string; text: string }[];
}

export type CopyRun = RunnerOutput & { ok: boolean };

/**
 * Runs checks in a fresh copy of the workspace. They run in their usual order, since one may build what the next
 * tests. The results are by command.
 */
export async function runInCopy(
  context: AttemptContext,
  checks: readonly Check[],
  variant: Variant,
): Promise<Map<string, CopyRun>> {
  const { rt, job, heartbeat } = context;
  const holder = checkCopyPath(rt, job);
  try {
    const copy = await heartbeat.uncharged(() => makeCopy(context, holder, variant));
    const runs = new Map<string, CopyRun>();
    for (const check of checks) {
      const { how, output } = await runThere(context, check, copy);
      const text = rt.secrets.redact(output).replaceAll(copy, job.workspace);
      runs.set(check.command, { ...readRunnerOutput(text), ok: how === null });
    }
    return runs;
  } finally {
    await heartbeat.uncharged(() => removeCopy(holder));
  }
}

async function makeCopy({ job, tracker }: AttemptContext, holder: string, variant: Variant): Promise<string> {
  // An attempt that was killed leaves its copy behind.
  await removeCopy(holder);
  makeIgnoredFolder(dirname(holder));
  const leftOut = [`${job.workspace}/.belay`, dirname(holder), ...job.policy.snapshots.exclude];
  const copy = await copyWorkspace(
    job.workspace,
    holder,
    leftOut.filter((path) => path !== job.workspace),
  );
  const isUndone = await tracker.use((snapshots) => snapshots.undoInCopy(variant.undone, copy).then(() => true));
  if (!isUndone)
    throw new BelayError("launch_failed", "The original checks cannot be run, because their snapshot is damaged.");
  for (const { path, text } of variant.written ?? []) writeInCopy(copy, path, text);
  return copy;
}

/**
 * The sandbox shows the copy at the workspace's own path, so that nothing can tell them apart. Without a sandbox, the
 * paths that Belay knows of are pointed at the copy.
 */
function runThere(context: AttemptContext, { command, timeoutMs }: Check, copy: string): ReturnType<typeof runShell> {
  const { workspace } = context.job;
  if (context.sandbox.checks.isOn) return runShell({ ...context, workspaceCopy: copy }, command, timeoutMs, workspace);
  const escaped = workspace.replace(/[^\w/]/g, "\\$&");
  const redirect = (text: string): string => text.replace(new RegExp(`${escaped}(?![\\w.-])`, "g"), () => copy);
  const env: Env = Object.fromEntries(
    Object.entries(context.sandbox.env).map(([name, value]) => [name, value && redirect(value)]),
  );
  const pythonPath = [env.PYTHONPATH ?? [], pythonPathsOf(copy)].flat().join(delimiter) || undefined;
  return runShell({ ...context, env: { ...env, PYTHONPATH: pythonPath } }, redirect(command), timeoutMs, copy);
}

// The guard denies a call that names a protected path, and the sandbox stops a script. This catches what is left.
import { join } from "node:path";
import { lineage } from "../../core/edits.ts";
import { below } from "../../core/paths.ts";
import { isProtected } from "../../core/protect.ts";
import { listOf } from "../../core/text.ts";
import { spansOf } from "../../core/timeline.ts";
import { makeIgnoredFolder, makePrivateFolder } from "../../host/files.ts";
import { frozenPaths } from "../../host/sandbox/plan.ts";
import { listOperations } from "../../store/operations.ts";
import type { AttemptContext } from "../guard/context.ts";
import { ANY_FILE } from "../workspace/claim.ts";
import type { Findings } from "./stage.ts";

/** The name under which this failure is counted, like a check's command. */
const CHECK = "protected paths";

/** Has the snapshots follow the protected files that the sandbox does not hold, even those that git ignores. */
export async function watchProtectedPaths(context: AttemptContext): Promise<void> {
  const { job, pathPolicy, tracker, writer } = context;
  const existing = pathPolicy.protect.existing();
  for (const glob of job.policy.protect) {
    const matches = existing.some((path) => isProtected([glob], below(job.workspace, path) ?? ""));
    if (!matches && context.attempt.number === 1) writer.notice(`No file matches the protected glob ${glob} yet.`);
  }
  const frozen = new Set(frozenIn(context));
  const targets = existing
    .filter((path) => !frozen.has(path) && below(job.workspace, path) !== null)
    .map((path) => ({ path, access: "write" }) as const);
  if (targets.length > 0) await tracker.save({ targets, unnamed: "nothing" });
}

export async function checkProtectedPaths(context: AttemptContext, findings: Findings): Promise<Findings> {
  const restored = await restoreProtectedPaths(context);
  if (restored.length === 0) return findings;
  const summary = `The job changed ${listOf(restored, 5)}, which it may only read. Belay has undone that.`;
  const failure = {
    of: "check",
    check: CHECK,
    class: "tool_error",
    retryAfterS: null,
    fromTool: true,
    summary,
    output: "",
  } as const;
  return { ...findings, failures: [...findings.failures, failure] };
}

/** Undoes the job's changes to protected paths, and returns those paths. Call it when nothing of the job runs. */
export async function restoreProtectedPaths(context: AttemptContext): Promise<string[]> {
  const { rt, job, tracker, writer } = context;
  if (job.policy.protect.length === 0) return [];
  const frozen = frozenIn(context);
  const isWithin = (folders: readonly string[], path: string): boolean =>
    folders.some((each) => below(each, join(job.workspace, path)) !== null);
  const changed = ((await tracker.summary())?.changes ?? []).map(({ path }) => path);
  const guarded = changed.filter(
    (path) => isProtected(job.policy.protect, path) || isWithin(context.pathPolicy.protect.existing(), path),
  );
  // A change that the sandbox would have stopped is a person's.
  const paths = guarded.filter((path) => !isWithin(frozen, path));
  if (paths.length === 0) return [];

  const only = new Set(paths.flatMap((path) => lineage(path.replace(/\/$/, ""))));
  const spans = spansOf(await rt.store.read((tx) => listOperations(tx, job)));
  const keepIn = { folder: join(job.policy.jobsDir, job.id, "kept"), refs: `refs/belay/kept/${job.id}` };
  makeIgnoredFolder(job.policy.jobsDir);
  makePrivateFolder(keepIn.folder);
  // As an operation of the job's, so that its changes add up to nothing there.
  await tracker.hold(CHECK, { ...ANY_FILE, mayHaveChanged: (path) => only.has(path) });
  await tracker.use(async (snapshots) =>
    snapshots.apply(await snapshots.plan(spans, { only, keepIn, leavesGit: true })),
  );
  await tracker.release(CHECK);
  writer.notice(
    `Belay put back the protected ${listOf(paths, 5)}. What a script wrote there is kept in ${keepIn.folder}.`,
  );
  return paths;
}

function frozenIn({ pathPolicy, unsandboxed }: AttemptContext): readonly string[] {
  return unsandboxed ? [] : frozenPaths(pathPolicy);
}

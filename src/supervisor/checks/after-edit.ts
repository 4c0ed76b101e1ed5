import picomatch from "picomatch";
import type { Check } from "../../core/policy.ts";
import { formatDuration } from "../../core/text.ts";
import type { Span } from "../../host/snapshots/index.ts";
import { checkBreaker, recordResult } from "../breakers/breakers.ts";
import type { AttemptContext } from "../guard/context.ts";
import { runLoggedCheck } from "./run-check.ts";

/** Runs the checks that watch a file which these operations changed, and returns what the agent should be told. */
export async function checksAfterEdit(
  context: AttemptContext,
  closing: readonly Promise<Span | null>[],
): Promise<string[]> {
  const watching = context.job.policy.checks.filter(({ afterEdit }) => afterEdit.length > 0);
  // Return early, so that the agent does not wait for a snapshot that no check needs.
  if (watching.length === 0) return [];
  const spans = (await Promise.all(closing)).filter((span) => span !== null);
  const changes = spans.length > 0 ? await context.tracker.use((snapshots) => snapshots.changes(spans)) : null;
  const warnings: string[] = [];
  for (const check of watching) {
    const isWatched = (path: string): boolean =>
      check.afterEdit.some((glob) => picomatch.isMatch(path, glob, { dot: true, basename: !glob.includes("/") }));
    const warning = changes?.some(({ path }) => isWatched(path)) ? await runUnlessPaused(context, check) : null;
    if (warning) warnings.push(warning);
  }
  return warnings;
}

/**
 * Runs a check unless its breaker is open. In the middle of a large change a type check keeps failing for good reason,
 * so repeated failures pause the check and do not stop the agent.
 */
async function runUnlessPaused(context: AttemptContext, check: Check): Promise<string | null> {
  const { rt, job, writer } = context;
  const key = { project: job.project, job: job.id, context: check.command };
  const holder = rt.randomHex(4);
  if (!(await checkBreaker(rt, key, check.recovery, holder)).allowed) return null;
  const { failure } = await runLoggedCheck(context, check);
  const ended = failure ? "failure" : "success";
  const outcome = writer.halt ? "void" : ended;
  const { state, wait_s } = await recordResult(rt, key, {}, { outcome, holder });
  if (!failure || writer.halt) return null;
  const paused =
    state === "open"
      ? `\nIt will not run after edits for ${formatDuration(wait_s * 1000)}, but does run when you finish.`
      : "";
  return `Belay: after your edit: ${failure.summary}\n${failure.output}${paused}`;
}

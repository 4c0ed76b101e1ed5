import type { FailureClass } from "../../core/failures/classes.ts";
import type { JobFailure } from "../../core/job.ts";
import { below } from "../../core/paths.ts";
import type { Check } from "../../core/policy.ts";
import { isProtected } from "../../core/protect.ts";
import { clipStart, listOf, oneLine } from "../../core/text.ts";
import { notingNewFiles } from "../../host/worktrees/changes.ts";
import { isPrepared } from "../../host/worktrees/notes.ts";
import { classifyNow } from "../classify.ts";
import type { AttemptContext } from "../guard/context.ts";
import { claimOfCheck } from "../workspace/claim.ts";
import { repositoryOf } from "../workspace/job-repository.ts";
import { runShell } from "./run-shell.ts";

const SHOWN_CHARS = 6000;

interface CheckRun {
  /** Null if it passed. */
  failure: JobFailure | null;
  /** The last megabyte of the output, not yet redacted. */
  output: string;
}

async function runCheck(
  context: AttemptContext,
  check: Pick<Check, "command" | "timeoutMs">,
  cwd = context.job.workspace,
): Promise<CheckRun> {
  const { how, timedOut, output } = await runShell(context, check.command, check.timeoutMs, cwd);
  if (!how) return { failure: null, output };
  const { redact } = context.rt.secrets;
  const refused = context.sandbox.checks.network?.takeRefused() ?? [];
  const refusal = refused.length > 0 ? ` The sandbox refused ${listOf(refused, 5)}, which no setting lists.` : "";
  const failure: JobFailure = {
    of: "check",
    check: check.command,
    class: timedOut ? "timeout" : classOfOutput(context.rt, clipStart(output, SHOWN_CHARS)),
    retryAfterS: null,
    fromTool: true,
    summary: `The check \`${oneLine(redact(check.command), 200)}\` ${how}.${refusal}`,
    output: clipStart(redact(output), SHOWN_CHARS),
  };
  return { failure, output };
}

/** Runs a check as part of the job: it is audited, and what it does to the files that the job changed can be rolled back. */
export async function runLoggedCheck(
  context: AttemptContext,
  check: Pick<Check, "command" | "timeoutMs">,
  cwd?: string,
): Promise<CheckRun> {
  const { writer } = context;
  const { command } = check;
  await writer.pass([{ type: "check.started", command }]);
  const run = await asCheck(context, () => runCheck(context, check, cwd));
  const { summary = null, output = "" } = run.failure ?? {};
  if (!writer.halt) await writer.pass([{ type: "check.ended", command, ok: !run.failure, summary, output }]);
  return run;
}

/**
 * Runs something whose writes are not the agent's work. `alsoOwn` are paths that it may change on the job's behalf,
 * besides those that the job has changed.
 */
export async function asCheck<T>(
  context: AttemptContext,
  run: () => Promise<T>,
  alsoOwn: readonly string[] = [],
): Promise<T> {
  const { rt, job, tracker, pathPolicy } = context;
  const changes = (await tracker.summary())?.changes ?? [];
  // A settings file that a check makes is claimed too, so that it is moved aside like one that the agent made.
  const settings = pathPolicy.protectedPaths.flatMap((path) => below(job.workspace, path) ?? []);
  // So is a change to a protected path, which must be undone.
  const { protect } = job.policy;
  const holder = `check ${rt.randomHex(4)}`;
  const claim = claimOfCheck(changes, [...settings, ...alsoOwn]);
  const mayHaveChanged = (path: string): boolean => claim.mayHaveChanged(path) || isProtected(protect, path);
  await tracker.hold(holder, { ...claim, mayHaveChanged }, "check");
  try {
    if (!job.worktree || !isPrepared(job.worktree)) return await run();
    return await notingNewFiles(await repositoryOf(rt, job, job.worktree), run);
  } finally {
    await tracker.release(holder);
  }
}

/**
 * The class `permission` sends a job straight to a person. Test titles and logs often mention permissions, so that
 * class counts only if the last line of the output shows it too.
 */
function classOfOutput(rt: AttemptContext["rt"], output: string): FailureClass {
  const classOf = (text: string): FailureClass => classifyNow(rt, { text, source: "tool" }).class;
  const whole = classOf(output);
  return whole === "permission" && classOf(output.slice(output.lastIndexOf("\n") + 1)) !== whole ? "tool_error" : whole;
}

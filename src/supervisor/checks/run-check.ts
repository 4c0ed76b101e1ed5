import type { FailureClass } from "../../core/failures/classes.ts";
import type { JobFailure } from "../../core/job.ts";
import type { Check } from "../../core/policy.ts";
import { clipStart, oneLine } from "../../core/text.ts";
import { classifyNow } from "../classify.ts";
import type { AttemptContext } from "../guard/context.ts";
import { runShell } from "./run-shell.ts";

const SHOWN_CHARS = 6000;

interface CheckRun {
  /** Null if it passed. */
  failure: JobFailure | null;
  /** The last megabyte of the output, not yet redacted. */
  output: string;
}

export async function runCheck(
  context: AttemptContext,
  check: Pick<Check, "command" | "timeoutMs">,
  cwd = context.job.workspace,
): Promise<CheckRun> {
  const { how, timedOut, output } = await runShell(context, check.command, check.timeoutMs, cwd);
  if (!how) return { failure: null, output };
  const { redact } = context.rt.secrets;
  const failure: JobFailure = {
    of: "check",
    check: check.command,
    class: timedOut ? "timeout" : classOfOutput(context.rt, clipStart(output, SHOWN_CHARS)),
    retryAfterS: null,
    fromTool: true,
    summary: `The check \`${oneLine(redact(check.command), 200)}\` ${how}.`,
    output: clipStart(redact(output), SHOWN_CHARS),
  };
  return { failure, output };
}

/** Runs a check as part of the job: it is audited, and the files that it writes count as the job's changes. */
export async function runLoggedCheck(
  context: AttemptContext,
  check: Pick<Check, "command" | "timeoutMs">,
  cwd?: string,
): Promise<CheckRun> {
  const { writer, tracker, rt } = context;
  const { command } = check;
  await writer.pass([{ type: "check.started", command }]);
  const holder = `check ${rt.randomHex(4)}`;
  await tracker.hold(holder, "check");
  // The wait may have been long. The attempt's halt decides its ending, and its end releases the holder.
  if (writer.halt) return { failure: unrunFailure(command), output: "" };
  const run = await runCheck(context, check, cwd).finally(() => tracker.release(holder));
  const { summary = null, output = "" } = run.failure ?? {};
  if (!writer.halt) await writer.pass([{ type: "check.ended", command, ok: !run.failure, summary, output }]);
  return run;
}

function unrunFailure(command: string): JobFailure {
  const summary = "A check did not run, because the attempt had ended.";
  return { of: "check", check: command, class: "unknown", retryAfterS: null, fromTool: true, summary, output: "" };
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

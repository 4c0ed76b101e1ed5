import type { FailureClass } from "../../core/failures/classes.ts";
import type { JobFailure } from "../../core/job.ts";
import type { Check } from "../../core/policy.ts";
import { oneLine } from "../../core/text.ts";
import type { Live } from "../jobs/live.ts";
import { classifyNow } from "../recovery/classify.ts";
import { runShell } from "./run-shell.ts";

/** Null if it passed. */
export async function runCheck(live: Live, check: Check, cwd = live.job.workspace): Promise<JobFailure | null> {
  const { how, timedOut, output } = await runShell(live, check.command, check.timeoutMs, cwd);
  if (!how) return null;
  return {
    of: "check",
    check: check.command,
    class: timedOut ? "timeout" : classOfOutput(live.rt, output),
    retryAfterS: null,
    fromTool: true,
    summary: `The check \`${oneLine(check.command, 200)}\` ${how}.`,
    output,
  };
}

/** The same as a step of the job: audited, and with whatever it writes counted as the job's. */
export async function runLoggedCheck(live: Live, check: Check): Promise<JobFailure | null> {
  const { gate, tracker, rt } = live;
  await gate.pass([{ type: "check.started", command: check.command }]);
  const holder = `check ${rt.randomHex(4)}`;
  await tracker.hold(holder, "check");
  const failure = await runCheck(live, check).finally(() => tracker.release(holder));
  if (gate.halt) return failure;
  await gate.pass([
    {
      type: "check.ended",
      command: check.command,
      ok: !failure,
      summary: failure?.summary ?? null,
      output: failure?.output ?? "",
    },
  ]);
  return failure;
}

/** Test titles and logs speak of permissions all the time, so only a check that ends on a refusal is kept from the agent. */
function classOfOutput(rt: Live["rt"], output: string): FailureClass {
  const classOf = (text: string): FailureClass => classifyNow(rt, { text, source: "tool" }).class;
  const whole = classOf(output);
  return whole === "permission" && classOf(output.slice(output.lastIndexOf("\n") + 1)) !== whole ? "tool_error" : whole;
}

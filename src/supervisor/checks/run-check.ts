import { OutputTail } from "../../agents/output.ts";
import type { FailureClass } from "../../core/failures/classes.ts";
import type { JobFailure } from "../../core/job.ts";
import type { Check } from "../../core/policy.ts";
import { formatDuration, oneLine } from "../../core/text.ts";
import { markerEnv } from "../../host/processes/stop.ts";
import type { Live } from "../jobs/live.ts";
import { classifyNow } from "../recovery/classify.ts";

const OUTPUT_CHARS = 6000;

/** Null if it passed. It ends early, and fails, when the attempt's gate closes. */
export async function runCheck(
  { rt, job, attempt, gate, env, place, unsandboxed }: Live,
  check: Check,
  cwd = job.workspace,
): Promise<JobFailure | null> {
  const output = new OutputTail(OUTPUT_CHARS);
  const child = await rt.launcher.launch({
    argv: ["/bin/sh", "-c", check.command],
    cwd,
    // Its own marker lets it be stopped without the agent, and the attempt's lets it be found after a crash.
    env: { ...env, PWD: cwd, ...markerEnv(attempt.ownership.marker) },
    marker: rt.randomHex(12),
    // It runs code that the agent wrote.
    sandbox: unsandboxed ? null : { place, writable: null },
    stdin: "",
    onLine: (line) => output.add(line),
  });
  const over = new AbortController();
  const exit = await Promise.race([
    child.exited,
    rt.clock.sleep(check.timeoutMs, AbortSignal.any([over.signal, gate.closed])),
  ]);
  over.abort();
  await child.finish();
  if (exit?.code === 0) return null;

  const text = output.text();
  const how = exit
    ? exit.signal
      ? `was ended by ${exit.signal}`
      : `failed with exit code ${exit.code}`
    : `timed out after ${formatDuration(check.timeoutMs)}`;
  const failureClass = exit ? classOfOutput(rt, text) : "timeout";
  const summary = `The check \`${oneLine(check.command, 200)}\` ${how}.`;
  return {
    of: "check",
    check: check.command,
    class: failureClass,
    retryAfterS: null,
    fromTool: true,
    summary,
    output: text,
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

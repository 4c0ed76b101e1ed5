import { messageOf } from "../../core/errors.ts";
import { type Envelope, eventJson, postFor } from "../../core/notify/formats.ts";
import { tidy } from "../../core/notify/message.ts";
import {
  addressProblem,
  secretsOfReceivers,
  type Target,
  unsetVariables,
  withholding,
} from "../../core/notify/receivers.ts";
import { judgeResponse, type Undelivered } from "../../core/notify/retry.ts";
import { resolveReferences } from "../../core/references.ts";
import { formatDuration } from "../../core/text.ts";
import { postJson } from "../../host/post.ts";
import type { Runtime } from "../runtime.ts";

/** With the time that it takes to stop a command, this is well within a lease. */
const TIMEOUT_MS = 15_000;
const MAX_ERROR_CHARS = 200;
const TIMED_OUT = { why: `it gave no answer in ${formatDuration(TIMEOUT_MS)}` };

/** Tries once to deliver a message. Returns null if the receiver took it. Never throws. */
export async function deliver(
  rt: Runtime,
  target: Target,
  envelope: Envelope,
  leaving?: AbortSignal,
): Promise<Undelivered | null> {
  const problem = targetProblem(rt, target);
  if (problem) return { why: problem, permanent: true };
  const over = new AbortController();
  leaving?.addEventListener("abort", () => over.abort(), { signal: over.signal });
  if (leaving?.aborted) return TIMED_OUT;
  const timeUp = rt.clock.sleep(TIMEOUT_MS, over.signal).then(() => over.abort());
  try {
    if (target.type === "command") return await runCommand(rt, target, envelope, timeUp);
    const { status, retryAfter } = await postJson(postFor(target, envelope, rt.env, rt.clock.nowMs()), over.signal);
    return judgeResponse(status, retryAfter, rt.clock.nowMs());
  } catch (error) {
    if (over.signal.aborted) return TIMED_OUT;
    // Only the code is shown, because the error's message may contain the secret address.
    return {
      why: `it could not be reached (${error instanceof Error && "code" in error ? error.code : "no response"})`,
    };
  } finally {
    over.abort();
  }
}

/** Why this process cannot send to the receiver at all, such as a variable that is not set. Null if it can. */
export function targetProblem({ env }: Pick<Runtime, "env">, target: Target): string | null {
  if (target.type === "command") return null;
  const unset = unsetVariables(target, env);
  if (unset.length > 0) return `${unset.join(" and ")} ${unset.length > 1 ? "are" : "is"} not set`;
  const problem = addressProblem(target.type, resolveReferences(target.url, env));
  return problem && `its address ${problem}`;
}

async function runCommand(
  rt: Runtime,
  target: Target & { type: "command" },
  envelope: Envelope,
  timeUp: Promise<void>,
): Promise<Undelivered | null> {
  const { argv, cwd, withheld } = target;
  const { redact } = rt.secrets.including(secretsOfReceivers([{ target }], rt.env));
  const failed = (why: string): Undelivered => ({ why: tidy(why, redact, MAX_ERROR_CHARS) });
  let lastError = "";
  try {
    const child = await rt.launcher.launch({
      argv,
      cwd,
      env: { ...rt.env, ...withholding(withheld), PWD: cwd },
      stdin: `${eventJson(envelope)}\n`,
      marker: rt.randomHex(12),
      onLine(line, stream) {
        if (stream === "stderr" && line.trim()) lastError = `: ${line}`;
      },
    });
    const exit = await Promise.race([child.exited, timeUp]);
    await child.finish();
    if (!exit) return TIMED_OUT;
    return exit.code === 0 ? null : failed(`it ended with ${exit.signal ?? `exit code ${exit.code}`}${lastError}`);
  } catch (error) {
    // Show the cause, because the launcher's own message gives advice about lanes.
    return failed(`it could not be started (${messageOf((error instanceof Error && error.cause) || error)})`);
  }
}

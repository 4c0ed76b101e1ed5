import { OutputTail } from "../../agents/output.ts";
import { formatDuration } from "../../core/text.ts";
import { markerEnv } from "../../host/processes/stop.ts";
import type { AttemptContext } from "../guard/context.ts";

const OUTPUT_CHARS = 1024 * 1024;

interface ShellRun {
  /** How it failed, as in "timed out after 5m". Null if it succeeded. */
  how: string | null;
  timedOut: boolean;
  /** The end of the output, not yet redacted. */
  output: string;
}

interface ShellContext
  extends Pick<AttemptContext, "rt" | "attempt" | "writer" | "env" | "pathPolicy" | "unsandboxed"> {
  /** A folder that the sandbox shows in place of the workspace. */
  workspaceCopy?: string;
}

/** Runs a shell command for an attempt, such as a check. If the attempt halts, the command is stopped and fails. */
export async function runShell(
  { rt, attempt, writer, env, pathPolicy, unsandboxed, workspaceCopy }: ShellContext,
  command: string,
  timeoutMs: number,
  cwd: string,
): Promise<ShellRun> {
  // Whoever called may have waited long for a snapshot. The halt decides the attempt's ending.
  if (writer.halt) return { how: "did not run, because the attempt had ended", timedOut: false, output: "" };
  const output = new OutputTail(OUTPUT_CHARS);
  const child = await rt.launcher.launch({
    argv: ["/bin/sh", "-c", command],
    cwd,
    // With its own marker it can be stopped without the agent. With the attempt's marker it can be found after a crash.
    env: { ...env, PWD: cwd, ...markerEnv(attempt.ownership.marker) },
    marker: rt.randomHex(12),
    // Sandboxed, because it may run code that an agent wrote.
    sandbox: unsandboxed ? null : { pathPolicy, writable: null, workspaceCopy },
    stdin: "",
    onLine: (line) => output.add(line),
  });
  const over = new AbortController();
  const exit = await Promise.race([
    child.exited,
    rt.clock.sleep(timeoutMs, AbortSignal.any([over.signal, writer.closed])),
  ]);
  over.abort();
  await child.finish();
  // The command may have written a new secret, and printed it.
  rt.envFiles?.refresh();
  if (!exit) return { how: `timed out after ${formatDuration(timeoutMs)}`, timedOut: true, output: output.text() };
  const how = exit.signal ? `was ended by ${exit.signal}` : `failed with exit code ${exit.code}`;
  return { how: exit.code === 0 ? null : how, timedOut: false, output: output.text() };
}

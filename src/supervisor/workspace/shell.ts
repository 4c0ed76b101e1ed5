import { OutputTail } from "../../agents/output.ts";
import type { Env } from "../../core/machine.ts";
import { formatDuration } from "../../core/text.ts";
import type { Runtime } from "../runtime.ts";

const OUTPUT_CHARS = 1024 * 1024;

/** Where commands such as checks run. They may run code that an agent wrote, so they get a job's sandbox. */
export interface Shell {
  rt: Runtime;
  env: Env;
  /** The words that put a command in the sandbox, or null. */
  sandbox(cwd: string): Promise<string[] | null>;
  /** Stops the command, which then fails. */
  stop: AbortSignal;
}

export interface ShellRun {
  /** How it failed, as in "timed out after 5m". Null if it succeeded. */
  how: string | null;
  timedOut: boolean;
  /** The end of the output, not yet redacted. */
  output: string;
}

export async function runInShell(
  { rt, env, sandbox, stop }: Shell,
  command: string,
  timeoutMs: number,
  cwd: string,
): Promise<ShellRun> {
  if (stop.aborted) return { how: "did not run, because it was called off", timedOut: false, output: "" };
  const output = new OutputTail(OUTPUT_CHARS);
  const child = await rt.launcher.launch({
    argv: ["/bin/sh", "-c", command],
    cwd,
    env: { ...env, PWD: cwd },
    // With its own marker it can be stopped without an agent that runs beside it.
    marker: rt.randomHex(12),
    sandbox: await sandbox(cwd),
    stdin: "",
    onLine: (line) => output.add(line),
  });
  const over = new AbortController();
  const exit = await Promise.race([child.exited, rt.clock.sleep(timeoutMs, AbortSignal.any([over.signal, stop]))]);
  over.abort();
  await child.finish();
  // The command may have written a new secret, and printed it.
  rt.envFiles?.refresh();
  if (!exit) return { how: `timed out after ${formatDuration(timeoutMs)}`, timedOut: true, output: output.text() };
  const how = exit.signal ? `was ended by ${exit.signal}` : `failed with exit code ${exit.code}`;
  return { how: exit.code === 0 ? null : how, timedOut: false, output: output.text() };
}

/** A port that nothing listens on now, for `BELAY_PORT`. */
export async function freePort(rt: Runtime): Promise<string> {
  const { url, close } = await rt.serve({});
  close();
  return url.slice(url.lastIndexOf(":") + 1);
}

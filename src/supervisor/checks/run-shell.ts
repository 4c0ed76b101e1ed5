import { markerEnv } from "../../host/processes/stop.ts";
import type { AttemptContext } from "../guard/context.ts";
import { runInShell, type Shell, type ShellRun } from "../workspace/shell.ts";

interface ShellContext
  extends Pick<AttemptContext, "rt" | "attempt" | "writer" | "env" | "pathPolicy" | "unsandboxed"> {
  /** A folder that the sandbox shows in place of the workspace. */
  workspaceCopy?: string;
}

/** Runs a shell command for an attempt, such as a check. If the attempt halts, the command is stopped and fails. */
export function runShell(context: ShellContext, command: string, timeoutMs: number, cwd: string): Promise<ShellRun> {
  return runInShell(shellOf(context), command, timeoutMs, cwd);
}

export function shellOf({ rt, attempt, writer, env, pathPolicy, unsandboxed, workspaceCopy }: ShellContext): Shell {
  return {
    rt,
    // With the attempt's marker, a command can be found after a crash.
    env: { ...env, ...markerEnv(attempt.ownership.marker) },
    sandbox: unsandboxed ? null : { pathPolicy, writable: null, workspaceCopy },
    stop: writer.closed,
  };
}

import type { Env } from "../../core/machine.ts";
import { markerEnv } from "../../host/processes/stop.ts";
import type { AttemptStart } from "../guard/context.ts";
import { runInShell, type Shell, type ShellRun } from "../workspace/shell.ts";

interface ShellContext extends Pick<AttemptStart, "rt" | "job" | "attempt" | "writer" | "sandbox"> {
  /** In place of the sandbox's own. */
  env?: Env;
  /** A folder that the sandbox shows in place of the workspace. */
  workspaceCopy?: string;
}

/** Runs a shell command for an attempt, such as a check. If the attempt halts, the command is stopped and fails. */
export function runShell(context: ShellContext, command: string, timeoutMs: number, cwd: string): Promise<ShellRun> {
  return runInShell(shellOf(context), command, timeoutMs, cwd);
}

export function shellOf({ rt, job, attempt, writer, sandbox, env = sandbox.env, workspaceCopy }: ShellContext): Shell {
  const { artifacts = [] } = job.policy.role;
  return {
    rt,
    // With the attempt's marker, a command can be found after a crash.
    env: { ...env, ...markerEnv(attempt.ownership.marker) },
    sandbox: (cwd) => sandbox.checks.words(cwd, { artifacts, workspaceCopy }),
    stop: writer.closed,
  };
}

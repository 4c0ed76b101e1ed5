import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { AGENTS } from "../../agents/index.ts";
import { BUDGET_FILE, PROJECT_FILE, settingsFile } from "../../config/project.ts";
import { userSettingsFile, userSettingsFolder } from "../../config/user.ts";
import type { Ownership } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import type { Policy } from "../../core/policy.ts";
import { MAX_FILE_BYTES, type PathPolicy } from "../../core/risk/path-policy.ts";
import { AgentRegistry } from "../../host/bindings.ts";
import { homeOf } from "../../host/home.ts";
import { isStartedByAttempt, isStartedByHookingAgent } from "../../host/processes/own.ts";
import { systemTable } from "../../host/processes/table.ts";
import { findProtected } from "../../host/protected-files.ts";
import { readSmallFile } from "../../host/read-small-file.ts";
import { realPath } from "../../host/real-path.ts";

/** Whose calls are judged: the agent of a job's attempt, or a conversation of an agent that a person started. */
type Caller = { job: string; ownership: Ownership } | { agentPid: number; conversation: string };

/**
 * Which paths are writable, protected or hidden for a workspace. The guard and the sandbox both use it. With no
 * `caller`, no process counts as the agent's own.
 */
export function pathPolicyOf(
  workspace: string,
  { jobsDir, source, protect }: Pick<Policy, "jobsDir" | "source" | "protect">,
  env: Env,
  caller?: Caller,
): PathPolicy {
  const own = [PROJECT_FILE, BUDGET_FILE, ".belay"].flatMap((name) => [
    join(workspace, name),
    settingsFile(workspace, name),
    join(source.root, name),
  ]);
  const agentSettings = Object.values(AGENTS).flatMap((agent) => agent.settingsFiles(workspace, env));
  let existing: string[] | undefined;
  return {
    workspace,
    home: env.HOME || homedir(),
    tempDirs: [
      ...new Set([
        env.TMPDIR || "/tmp",
        "/tmp",
        "/var/tmp",
        ...Object.values(AGENTS).flatMap((agent) => agent.notesFolder?.(workspace, env) ?? []),
      ]),
    ],
    protectedPaths: [
      ...own,
      // The file may be a link into a repository of dotfiles.
      userSettingsFolder(env),
      userSettingsFile(env),
      ...(jobsDir === workspace ? [] : [jobsDir]),
      ...agentSettings,
    ],
    // These would otherwise rule out `rm *.json` in every project. A name that starts with a dot is in nobody's way.
    isAbsentSetting: (path) =>
      !basename(path).startsWith(".") && agentSettings.includes(join(workspace, basename(path))) && !existsSync(path),
    hiddenPaths: [homeOf(env)],
    protect: {
      globs: protect,
      existing() {
        existing ??= findProtected(workspace, protect);
        return existing;
      },
    },
    planFiles: Object.values(AGENTS).flatMap((agent) => agent.planFiles?.(env) ?? []),
    realPath: (path) => realPath(path),
    readFile: (path) => readSmallFile(path, MAX_FILE_BYTES),
    ownsProcess: (pid) => caller !== undefined && isStartedByCaller(pid, caller, env),
  };
}

function isStartedByCaller(pid: number, caller: Caller, env: Env): boolean {
  const processes = systemTable();
  if ("conversation" in caller) return isStartedByHookingAgent(processes, pid, caller);
  const registry = new AgentRegistry(env);
  return isStartedByAttempt(processes, pid, caller.ownership, (agent) => registry.bindingOf(agent)?.job === caller.job);
}

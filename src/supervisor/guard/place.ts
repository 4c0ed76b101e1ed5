import { homedir } from "node:os";
import { join } from "node:path";
import { AGENTS } from "../../agents/index.ts";
import { BUDGET_FILE, PROJECT_FILE, settingsFile } from "../../config/project.ts";
import type { Env } from "../../core/machine.ts";
import type { Policy } from "../../core/policy.ts";
import type { Place } from "../../core/risk/judge.ts";
import { homeOf } from "../../host/home.ts";
import { realPath } from "../../host/real-path.ts";

/** The machine as the guard and the sandbox both see it, from one workspace. */
export function placeOf(workspace: string, { jobsDir, source }: Pick<Policy, "jobsDir" | "source">, env: Env): Place {
  const own = [PROJECT_FILE, BUDGET_FILE, ".belay"].flatMap((name) => [
    join(workspace, name),
    settingsFile(workspace, name),
    join(source.root, name),
  ]);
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
      ...(jobsDir === workspace ? [] : [jobsDir]),
      ...Object.values(AGENTS).flatMap((agent) => agent.settingsFiles(workspace, env)),
    ],
    hiddenPaths: [homeOf(env)],
    realPath: (path) => realPath(path),
  };
}
